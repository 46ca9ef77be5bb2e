#include "formatter/omr/omr.h"

OMR_SUITE(gen);

#define STRICT "-Wall -Wextra -Wpedantic -Wshadow -Werror -I\"$SOURCE\"/include -Iout "
#define LINK " -L\"$BUILD\"/lib -Wl,-rpath,\"$BUILD\"/lib -lwraptrace "
#define TEXTS "wraptrace format --json t.wtr | jq -c .text | sed 's|at .*/|at |'"

/* `source` is under tests/formatter. The program is named shop. */
static void build(const char *compiler, const char *source, const char *definitions)
{
    skip_under_asan("the program is built without it");
    skip_under_qemu("the host's compiler cannot link the library");
    output_of("wraptrace gen %s -o out; %s " STRICT "\"$SOURCE\"/tests/formatter/%s out/*.c" LINK
              "-o shop",
              definitions, compiler, source);
}

static void build_shop(const char *compiler)
{
    build(compiler, "omr/shop.c", "shop.tdf stock.tdf odd.tdf");
}

static void check_shop(const char *compiler)
{
    build_shop(compiler);
    assert_text(
        output_of("wraptrace record -o t.wtr -- ./shop;" TEXTS " | sed 's/c:[0-9]*/c:N/'"),
        "1 evaluated\n\"** ASSERTION FAILED ** at shop.c:N: ((a0 > 0))\"\n"
        "\"shop opened\"\n\"order 1 has 7 items\"\n\"customer <Ren\u00e9e> city <[Null "
        "Pointer]>\"\n"
        "\"label <a\\u0000b> count 1\"\n\"label <> count 2\"\n"
        "\"price 1.500000 tax 2.50 weight    3.000 ratio 1e-05\"\n\"size 16 offset -1 bits 4\"\n"
        "\"item -1 sku tea at 0xff note ho serial 1099511627776 flag X\"\n"
        "\"key=\\\\\\\"k\\\\\\\" done\\\\n\"\n\"first -62 then 65535 then e96b then 528 tail "
        "end\"\n"
        "\"took 8 from shelf tea\"\n\"checkout failed: closed\"\n"
        "\"** ASSERTION FAILED ** at shop.c:N: ((a0 > 0))\"\n");
}

Test(gen, call_sites_in_c_record_while_their_module_is_loaded)
{
    check_shop("gcc -std=c99 -O2");
}

Test(gen, call_sites_in_cxx_do_too)
{
    require("command -v clang++", "clang is not installed");
    check_shop("clang++ -xc++ -std=c++11");
}

Test(gen, numbers_levels_groups_and_types_select)
{
    static const char *const cases[][2] = {{"shop.2", "2"},
                                           {"tpnid{shop.21-23}", "23"},
                                           {"shop{till}", "17 19"},
                                           {"all{debug}", "23"},
                                           {"stock", "0"},
                                           {"shop{exit-exception}", "19"},
                                           {"shop.Trc_shop_Quote", "27"},
                                           {"{shop.17-23,!shop{level2}}", "19"}};
    build_shop("cc");
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_text(output_of("wraptrace record -x 'none,maximal=%s' -o t.wtr -- ./shop >log;"
                              "wraptrace list --json --skip 0 t.wtr | jq .number | xargs",
                              cases[i][0]),
                    text_of("%s\n", cases[i][1]));
    assert_text(output_of("wraptrace record -x none -o t.wtr -- ./shop maximal=shop.0;" TEXTS),
                "0 evaluated\n\"shop opened\"\n");
    assert_contains(output_of("wraptrace record -x maximal=all -o t.wtr -- ./shop; wraptrace "
                              "format --style traceformat t.wtr"),
                    " shop.19             Exit       *<checkout failed: closed\n");
    assert_text(
        output_of("wraptrace stats --json t.wtr | jq -c '.spans[] | [.tracepoint, .count]'"),
        "[\"shop.Trc_shop_Checkout_Entry\",1]\n");
    assert_count(shell("ulimit -c 0; WRAPTRACE=fatalassert ./shop").status, 128 + 6);
}

Test(gen, overhead_and_wtr_disable_compile_tracepoints_out)
{
    build_shop("cc -DUT_TRACE_OVERHEAD=0 -Wno-unused");
    assert_text(output_of("wraptrace record -x maximal=all -o t.wtr -- ./shop;" TEXTS),
                "0 evaluated\n");
    build_shop("cc -DWTR_DISABLE -Wno-unused -Wno-unused-parameter");
    assert_text(output_of("nm shop | grep -c ' wtr_' || :"), "0\n");
}

Test(gen, code_that_loads_its_module_through_omrs_interface_works)
{
    static const char *const compilers[] = {"cc -std=c99 -O2", "c++ -xc++ -std=c++11"};
    for (size_t i = 0; i < COUNT(compilers); i++) {
        build(compilers[i], "gen/port.c", "stock.tdf odd.tdf");
        assert_text(output_of("wraptrace record -o t.wtr -- ./shop;" TEXTS),
                    "stock has 0 tracepoints\n\"took 1 from shelf loaded\"\n"
                    "\"took 2 from shelf loaded\"\n\"took 3 from shelf loaded\"\n");
    }
    /* Where OMR's own header is on the path, the types are its. */
    output_of("sed -n '/^#ifndef WTR_TDF_HAS_OMR/,/^#endif/{/^#/!p}' "
              "\"$SOURCE\"/include/wraptrace/tdf_module.h |"
              "sed '1i #include <stdint.h>' >out/ute_module.h; echo '#define FROM_OMR 7' "
              ">>out/ute_module.h;"
              "echo 'int seven = FROM_OMR;' | cc " STRICT
              "-include ut_stock.h -xc -fsyntax-only -");
}

static const char *spans_under(const char *options)
{
    return output_of(
        "wraptrace record -x '%s' -o t.wtr -- ./shop >log; wraptrace stats --json t.wtr |" SPANS,
        options);
}

Test(gen, each_kind_of_method_entry_and_exit_pairs_by_the_method)
{
    build("cc", "gen/methods.c", "mt.tdf");
    assert_text(
        spans_under("maximal=mt"),
        "mt.p/App.compiled 3 0 0\nmt.p/App.compiledStatic 3 0 0\nmt.p/App.decompiled 1 0 0\n"
        "mt.p/App.last 1 0 0\nmt.p/App.main 2 0 0\nmt.p/App.native 3 0 0\n"
        "mt.p/App.nativeStatic 3 0 0\nmt.p/App.plain 3 0 0\nmt.p/App.plainStatic 3 0 0\n");
    assert_text(
        spans_under("none=mt.0-2,none=mt.4-5"),
        "mt.p/App.compiled 0 0 3\nmt.p/App.compiledStatic 0 0 3\nmt.p/App.decompiled 0 0 1\n"
        "mt.p/App.last 1 0 0\nmt.p/App.main 1 0 1\nmt.p/App.native 0 0 3\n"
        "mt.p/App.nativeStatic 0 0 3\nmt.p/App.plain 0 0 3\nmt.p/App.plainStatic 3 0 0\n");
    assert_contains(output_of("wraptrace export --to folded t.wtr"),
                    "mt.p/App.main;mt.p/App.last ");
    assert_text(
        spans_under("none,minimal=mt"),
        "mt.Trc_MethodEntry 3 0 0\nmt.Trc_MethodEntryC 4 0 0\nmt.Trc_MethodEntryCS 3 0 0\n"
        "mt.Trc_MethodEntryN 4 0 0\nmt.Trc_MethodEntryNS 3 0 0\nmt.Trc_MethodEntryS 5 0 0\n");
    assert_text(spans_under("none,minimal=tpnid{mt.0,mt.6,mt.8-9,mt.12,mt.22}"),
                "mt.Trc_MethodEntry 3 0 0\nmt.Trc_MethodExit 0 0 1\nmt.Trc_MethodExitN 0 0 2\n"
                "mt.Trc_MethodExitS 0 0 2\n");
}

Test(gen, the_message_file_is_that_of_omr_however_the_definitions_were_saved)
{
    output_of("wraptrace gen warehouse_logistics.tdf shop.tdf stock.tdf odd.tdf -o a/b;"
              "for dat in shop odd; do tr -d '\\r' <$dat.dat | cmp - a/b/$dat.dat; done;"
              "wraptrace gen shop.tdf -o plain; mkdir saved;"
              "(printf '\\xef\\xbb\\xbf'; sed 's/$/ \\t\\r/' shop.tdf; printf '\\r\\n \\r\\n') "
              ">saved/shop.tdf;"
              "LC_ALL=C.UTF-8 wraptrace gen saved/shop.tdf -o other; diff -r plain other");
}

Test(gen, the_quirks_of_real_files_read_as_in_omr)
{
    static const char text[] =
        "executable=q\nSubmodules=gone, also\n"
        "TraceEvent=A\tnoenv level=3 Overhead==1 Unknown template=\"a \\\"%*d\\\"\";\n"
        "TraceEvent=A NoEnv Prefix // Level=7\n"
        "TraceEntry=B Overhead=2 Template=\"%Pd %J %.*ls %Lf ?\?/\" // so\n"
        "TraceExit=C Obsolete Template=\"%y\"\n"
        "TraceAssert=D NoEnv Test Assert=\"(0 /* a, b */ || P3 < P1)\"\n";
    write_file("q.tdf", text, strlen(text));
    const struct result result = shell("wraptrace gen q.tdf -o out && cat out/c_TraceFormat.dat");
    assert_text(result.err,
                "wraptrace: q.tdf:4: warning: 'Prefix' is retired, and has no effect\n");
    assert_text(result.out, "5.1\nq.0 0 0 3 N A \"  a \\\"%*d\\\"\"\nq.1 0 0 1 N A \"  null\"\n"
                            "q.2 2 2 1 N B \" >%Pd %J %.*ls %Lf ?\?/\"\nq.3 4 0 1 N C \" <%y\"\n"
                            "q.4 12 0 1 N D \"* ** ASSERTION FAILED ** at %s:%d: %s\"\n");
    skip_under_asan("the program is built without it");
    skip_under_qemu("the host's compiler cannot link the library");
    assert_text(output_of("echo 'int main(void) { UT_Q_MODULE_LOADED(0); A(); B(0, -1, 16, 1, "
                          "\"xy\", 1.0L); D(2, 0, 1);"
                          "return !TrcEnabled_D; }' >q.c; cc -std=c11 -DUT_TRACE_OVERHEAD=2 " STRICT
                          "-include ut_q.h q.c out/ut_q.c" LINK
                          "; wraptrace record -o t.wtr -- ./a.out;" TEXTS),
                "\"null\"\n\"-1 0x10 x ??? ?\?/\"\n");
}

Test(gen, a_pointer_after_0x_gets_no_second_one)
{
    static const char text[] =
        "Executable=p\nTraceEvent=P NoEnv Template=\"0x%p 0X%p %p 0x%08p\"\n";
    write_file("p.tdf", text, strlen(text));
    skip_under_asan("the program is built without it");
    skip_under_qemu("the host's compiler cannot link the library");
    assert_text(
        output_of("wraptrace gen p.tdf -o out; echo 'int main(void) { UT_MODULE_LOADED(0); P(1L << "
                  "40, 0, 2, 171); }' |"
                  "cc " STRICT "-include ut_p.h -xc - out/ut_p.c" LINK ";"
                  "wraptrace record -x print=p -o t.wtr -- ./a.out 2>&1 | grep -o '0x1.*';" TEXTS
                  ";"
                  "wraptrace format --json t.wtr | jq -r .args.arg0;"
                  "wraptrace format --style traceformat t.wtr | grep -o '0x10000000000.*';"
                  "wraptrace record -x none,minimal=p -o t.wtr -- ./a.out;" TEXTS),
        "0x10000000000 0X0 0x2 0x000000ab\n\"0x10000000000 0X0 0x2 0x000000ab\"\n0x10000000000\n"
        "0x10000000000 0X0 0x2 0xab\n\"0x??? 0X??? 0x??? 0x???\"\n");
}

Test(gen, an_error_gives_file_and_line_and_nothing_is_written)
{
    static const char *const cases[][2] = {
        {"traceevent=X", "3: error: 'traceevent' is no statement"},
        {"TraceEvent=X Template=\"%.*d\"", "3: error: the template is refused: only %s"},
        {"TraceEvent=X Template=\"100%\"", "3: error: the template is refused: it ends inside"},
        {"TraceEvent=X Template=\"open", "3: error: Template= needs a text between two quotes"},
        {"TraceEvent=X Level=high", "3: error: 'Level=high' needs a number"},
        {"TraceEvent= Level=1", "3: error: the symbol"},
        {"TraceAssert=X NoEnv", "3: error: an assertion needs a condition"},
        {"DATFileName=../x.dat", "3: error: DATFileName= needs the name of a file"},
        {"Executable=two", "3: error: a file has one module"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        const char *const text = text_of("Executable=m\r\n\r\n%s\r\n", cases[i][0]);
        write_file("bad.tdf", text, strlen(text));
        const struct result result = shell("wraptrace gen odd.tdf bad.tdf -o out");
        assert_count(result.status, 2);
        assert_contains(result.err, text_of("bad.tdf:%s", cases[i][1]));
        assert_count(access("out", F_OK), -1);
    }
    assert_contains(shell("wraptrace gen odd.tdf ./odd.tdf").err,
                    "./odd.tdf:2: error: module odd is also");
    assert_contains(shell(": >empty.tdf; wraptrace gen empty.tdf").err,
                    "empty.tdf:1: error: Executable=");
    assert_contains(shell("wraptrace gen nowhere.tdf").err, "nowhere.tdf: No such file");
}

/* Calls each macro of a generated header, with zeros. */
#define CALLS                                                                                     \
    "calls() { echo \"#include \\\"$1\\\"\"; echo 'int main(void) { UT_MODULE_LOADED(0);';"       \
    "sed -nE '/WTR_TDF_(HIT|ASSERT)_/{s/^#define ([^)]*\\)).*/\\1;/; s/\\b(thr|P[0-9]+)\\b/0/g; " \
    "p}' out/$1; echo '}'; };"

Test(gen, the_real_files_of_omr_and_openj9_compile_and_record)
{
    require("test -d \"$SOURCE\"/../shared/omr/tdf",
            "OMR's own .tdf files are not beside the source");
    skip_under_asan("the programs are built without it");
    skip_under_qemu("the host's compiler cannot link the library");
    assert_text(
        output_of(
            CALLS
            "for name in dg j9jit j9thr mt omrport; do tdf=$SOURCE/../shared/omr/tdf/$name.tdf;"
            "rm -rf out; wraptrace gen $tdf -o out; tr -d '\\r' <${tdf%%.tdf}.dat | cmp - "
            "out/*.dat;"
            "calls ut_$name.h >main.c; cc -DUT_TRACE_OVERHEAD=10 " STRICT "main.c out/*.c" LINK ";"
            "wraptrace record -x maximal=all -o t.wtr -- ./a.out;"
            "wraptrace check t.wtr | grep -c \"ok, $(grep ^Trace $tdf | grep -vci ' "
            "Obsolete') records\"; done"),
        "1\n1\n1\n1\n1\n");
}
