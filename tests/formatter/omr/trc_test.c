#include "formatter/omr/omr.h"

OMR_SUITE(trc);

Test(trc, every_fixture_gives_its_truth)
{
    assert_text(
        shell(COMPARING EACH_TRACE
              "wraptrace format --json --dat shop.dat,odd.dat,dg.dat $trace >out 2>>err || echo "
              "$name $?;"
              "cmp <(got <out) <(truth $name) 2>&1; echo $name >>all; done; wc -l <all; cat err")
            .out,
        "overlimit 1\n18\n"
        "wraptrace: note: derived-ring.trc: it begins inside a record, which is left out\n"
        "wraptrace: overlimit.trc: damaged record in the buffer at offset 65788: 65527 bytes of "
        "thread 0x55decbcb5f90 skipped\n");
}

Test(trc, so_do_random_traces_from_a_model_of_the_engine)
{
    require("command -v python3", "Python, which has the model, is not installed");
    cr_assert_gt(
        strtol(output_of("python3 \"$SOURCE\"/tests/formatter/omr/engine.py 40"), NULL, 10), 10000);
}

Test(trc, every_verb_reads_them)
{
    assert_text(
        output_of(
            "rm overlimit.trc derived-ring.trc;" EACH_TRACE "wraptrace format --json $trace >all;"
            "wraptrace format --json --reverse $trace | tac | cmp - all;"
            "cat $trace | wraptrace format --json - | cmp - all;"
            "for n in 0 1 33; do wraptrace tail --json -n $n $trace | cmp - <(tail -n $n all); "
            "done;"
            "done; wraptrace check derived-lost.trc; wraptrace list --select stock types.trc"),
        "derived-lost.trc: ok, 262 records, 2 lost, 0 cut\n"
        "stock.0                     0 event     level1 -        \"took %d from shelf %s\" :0\n"
        "stock.1                     1 entry     level2 -        \"recount\" :0\n"
        "stock.2                     2 exit      level2 -        \"recount = %zu\" :0\n");
    assert_text(
        output_of("wraptrace stats --json types.trc | jq -c '.spans[] | select(.count > 2) | "
                  "[.tracepoint, .count]' | sort"),
        "[\"shop.17\",3]\n[\"stock(shop).1\",3]\n");
    assert_text(output_of("for to in perfetto chrome folded ctf ctf2 wtr; do "
                          "wraptrace export --to $to threads.trc -o out.$to; done;"
                          "cmp <(wraptrace format --json out.wtr | jq -c 'del(.thread)') "
                          "<(wraptrace format --json threads.trc | jq -c 'del(.thread)'); "
                          "wraptrace check out.wtr"),
                "out.wtr: ok, 387 records, 0 lost, 0 cut\n");
    require("command -v babeltrace2", "babeltrace2 is not installed");
    assert_text(output_of("babeltrace2 out.ctf | wc -l"), "387\n");
}

Test(trc, arguments_are_typed_values_in_either_byte_order_and_pointer_size)
{
    const char *const filter =
        "jq -c 'select(.tracepoint | test(\"shop.(4|15)$\")).args' | sed -n '2p;4p'";
    assert_text(output_of("wraptrace format --json conversions.trc | %s | cut -c 1-60", filter),
                "{\"arg0\":9223372036854776000,\"arg1\":-1,\"arg2\":922337203685477\n"
                "{\"arg0\":-1,\"arg1\":\"hone\",\"arg2\":\"0x6c74d5637d08\",\"arg3\":\"hon\n");
    output_of("cmp <(wraptrace format --json conversions.trc) <(wraptrace format --json "
              "derived-be-conversions.trc)");
    assert_text(
        output_of("wraptrace format --json --select shop.17 types.trc | jq -c .args | sed -n 1p;"
                  "wraptrace format --json --limit 1 minimal.trc | jq -c .args"),
        "{\"cart\":\"0x3d524461ce80\",\"lines\":0}\nnull\n");
}

/* The trace has no record of shop.1, which these message files turn into an entry. */
Test(trc, an_exit_whose_entry_is_not_recorded_closes_no_other_span)
{
    static const char *const cases[][2] = {
        {"Trc_shop_Checkout_Inner_Entry", "Trc_shop_Checkout_Inner_Exit"},
        {"Trc_shop_Pay_entered", "Trc_shop_Pay_failed"},
        {"Trc_shop_Pay", "Trc_shop_Pay_exit"}};
    const char *const command =
        "sed 's/^shop.1 .*/shop.1 2 1 1 N %s \" >\"/; s/Trc_shop_Checkout_Exit/%s/' shop.dat "
        ">other;"
        "wraptrace stats --json --dat other,dg.dat types.trc |" SPANS "| grep '^shop.18' || :";
    assert_text(output_of(command, "Trc_shop_Pay_Entry", "Trc_shop_Checkout_Done"),
                "shop.18 0 0 2\n");
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_text(output_of(command, cases[i][0], cases[i][1]), "shop.18 0 0 4\n");
}

Test(trc, a_reused_id_is_a_new_stream_and_a_long_name_is_whole)
{
    assert_text(output_of("wraptrace format --json threads.trc | jq -r '\"\\(.stream) \\(.tid) "
                          "\\(.thread | length)\"' | sort -u"),
                "1 94823726995584 4\n2 140207999423920 6\n3 140208066532784 172\n4 140208133641648 "
                "6\n5 140208133641648 11\n");
}

Test(trc, lost_buffers_are_a_record_of_their_own)
{
    assert_text(
        output_of("wraptrace format --json derived-lost.trc | jq -c 'select(.kind == \"lost\") | "
                  "[.count, .unit]';"
                  "wraptrace format derived-lost.trc | grep -o '? .*';"
                  "wraptrace stats --json derived-lost.trc | jq -c '[.lost, .lost_buffers]'"),
        "[2,\"buffers\"]\n? 2 buffers lost\n[0,2]\n");
}

/* Buffers `from` to `to` of split.trc, behind its header. */
static void write_part(const char *path, size_t from, size_t to)
{
    output_of("(head -c %d split.trc; head -c %zu split.trc | tail -c %zu) >%s", HEADER_SIZE,
              HEADER_SIZE + to * BUFFER_SIZE, (to - from) * BUFFER_SIZE, path);
}

Test(trc, generations_join_in_any_order_and_by_pattern)
{
    write_part("g2.trc", 0, 17);
    write_part("g0.trc", 17, 40);
    write_part("gA.trc", 40, 53);
    output_of(COMPARING "for inputs in 'g0.trc g2.trc gA.trc' 'gA.trc g2.trc g0.trc' 'g#.trc'; do "
                        "cmp <(wraptrace format --json $inputs | got) <(truth split); done");
    assert_mirrored((const char *[]){"g#.trc"}, 1);

    const struct result gap =
        shell(COMPARING "wraptrace format --json g2.trc gA.trc | got | grep -cvxFf <(truth split)");
    assert_text(gap.out, "0\n");
    assert_text(gap.err, "wraptrace: note: gA.trc: buffers of thread 0x55dc70e59820 are missing "
                         "before offset 264\n");
    const struct result twice =
        shell(COMPARING "cmp <(wraptrace format --json g0.trc split.trc | got) <(truth split)");
    assert_count(twice.status, 0);
    assert_contains(twice.err, "23 buffers come twice");
    assert_contains(shell("wraptrace format 'g#.trc' -o g0.trc").err, "would overwrite an input");
}

Test(trc, a_header_made_before_the_output_began_does_not_make_it_circular)
{
    const struct bytes trace = read_file("split.trc");
    trace.data[48 + 32] = 0;
    write_file("early.trc", trace.data, trace.size);
    output_of(COMPARING "cmp <(wraptrace format --json early.trc | got) <(truth split)");
}

Test(trc, a_reused_id_does_not_make_a_snap_streamed)
{
    const struct bytes trace = read_file("snap.trc");
    for (uint8_t *buffer = trace.data + HEADER_SIZE; buffer < trace.data + trace.size;
         buffer += 2048) {
        memcpy(buffer + 16, buffer + 8, 8); /* handed over when it last wrapped */
        memset(buffer + 32, 1, 8);          /* the thread's id */
    }
    write_file("reused.trc", trace.data, trace.size);
    output_of(COMPARING "wraptrace format --json reused.trc >out; cmp <(got <out) <(truth snap)");
}

/* Fails if a record is invented. Returns how many of the truth are missing. */
static int count_missing(const char *message)
{
    const struct result result =
        shell(COMPARING
              "wraptrace format --json bad.trc >out; status=$?; got <out >got; truth split >truth;"
              "grep -vxFf truth got; grep -cvxFf got truth; exit $status");
    assert_count(result.status, 1);
    assert_contains(result.err, message);
    char *end;
    const long missing = strtol(result.out, &end, 10);
    assert_text(end, "\n");
    return (int)missing;
}

Test(trc, damage_costs_only_its_buffers_and_invents_nothing)
{
    const size_t tenth = HEADER_SIZE + 10 * BUFFER_SIZE;
    const int most = 16; /* a buffer, and the records across its ends */
    struct bytes trace = read_file("split.trc");
    memset(trace.data + tenth + 56, 0x7F, 8);
    write_file("bad.trc", trace.data, trace.size);
    cr_assert_leq(count_missing("damaged at offset 10504: 1024 bytes skipped"), most);

    output_of("(head -c %zu split.trc; tail -c +%zu split.trc) >bad.trc", tenth,
              tenth + BUFFER_SIZE + 1);
    cr_assert_leq(count_missing("offset 10504"), most);
    output_of("(head -c %zu split.trc; tail -c +%zu split.trc) >bad.trc", tenth + 500, tenth + 578);
    cr_assert_leq(count_missing("damaged at offset 10504: 947 bytes skipped"), most);
    output_of("(head -c %zu split.trc; seq 100; tail -c +%zu split.trc) >bad.trc", tenth,
              tenth + 1);
    assert_count(count_missing("damaged at offset 10504: 292 bytes skipped"), 0);
    output_of("head -c -1500 split.trc >bad.trc");
    cr_assert_leq(count_missing("cut short or damaged at offset 52488: 548 bytes skipped"), most);

    trace = read_file("split.trc");
    memset(trace.data + tenth + 100, 0, 900);
    write_file("bad.trc", trace.data, trace.size);
    cr_assert_leq(count_missing("damaged record in the buffer at offset 10504"), most);
}

Test(trc, a_header_that_cannot_be_read_is_refused_by_its_fault)
{
    static const struct {
        size_t offset;
        const char *bytes, *message;
    } faults[] = {{0, "\xE4\xE3\xE3\xC8", "EBCDIC"}, {8, "\x06", "not of version 5"},
                  {7, "\x7F", "offset 4"},           {19, "\x7F", "buffer size is impossible"},
                  {20, "y", "no byte order"},        {6, "\x10", "cut short inside its header"}};
    for (size_t i = 0; i < COUNT(faults); i++) {
        const struct bytes trace = read_file("types.trc");
        memcpy(trace.data + faults[i].offset, faults[i].bytes, strlen(faults[i].bytes));
        write_file("bad.trc", trace.data, trace.size);
        const struct result result = shell("wraptrace format bad.trc");
        assert_count(result.status, 2);
        assert_contains(result.err, faults[i].message);
    }
    const struct bytes trace = read_file("split.trc");
    trace.data[48] = 'x';
    write_file("bad.trc", trace.data, trace.size);
    assert_count(count_missing("damaged header"), 0);
}

Test(trc, message_files_are_found_beside_the_trace_and_in_java_home)
{
    output_of(
        COMPARING
        "mkdir -p alone jdk/lib; cp types.trc dg.dat alone; cp shop.dat jdk/lib/J9TraceFormat.dat;"
        "echo other >alone/a.dat; cp types.trc jdk/lib/tzdb.dat; mkfifo alone/fifo.dat;"
        "cmp <(JAVA_HOME=jdk wraptrace format --json alone/types.trc | got) <(truth types)");
}

Test(trc, without_its_message_a_record_is_raw_and_the_module_is_named_once)
{
    struct result result =
        shell(COMPARING "wraptrace format --json --dat dg.dat types.trc | got | sed -n '1p;4p;$='");
    assert_text(result.out, "[756453881646,\"shop.18\",\"bytes=09000000\"]\n"
                            "[756454268741,\"stock(shop).0\",\"bytes=0800000074656100\"]\n28\n");
    assert_text(result.err, "wraptrace: note: types.trc: no .dat file has module shop; its records "
                            "are shown as ids and raw bytes\n"
                            "wraptrace: note: types.trc: no .dat file has module stock; its "
                            "records are shown as ids and raw bytes\n");

    result = shell("sed 's/checkout -> %%d/& %%d/; /^shop.25 /d' shop.dat >old;"
                   "wraptrace format --dat old,dg.dat types.trc | grep -c bytes=");
    assert_text(result.out, "6\n");
    assert_text(
        result.err,
        "wraptrace: note: types.trc: the .dat file does not match module shop: number 18 has "
        "other arguments; such records are shown as ids and raw bytes\n");
    assert_count(shell("wraptrace check --dat old,dg.dat types.trc").status, 1);

    result = shell(
        "wraptrace format --dat nowhere.dat,types.trc,odd.tdf,shop.dat --dat dg.dat types.trc >out;"
        "echo $? $(grep -c bytes= out)");
    assert_text(result.out, "1 0\n");
    assert_contains(result.err, "nowhere.dat: No such file");
    assert_contains(result.err, "types.trc: it has NUL bytes");
    assert_contains(result.err, "odd.tdf: not a message file");
}

Test(trc, a_message_file_reads_the_same_however_it_was_saved)
{
    output_of(
        COMPARING
        "lf() { tr -d '\\r' <shop.dat; };"
        "lf >1; (printf '\\xef\\xbb\\xbf'; lf | sed 's/$/\\r/') >2; lf | sed 's/$/ \\t\\n/' >3;"
        "lf | tr '\\n' '\\r' >4; lf | sed -E '1s/.*/5.0/; s/^([a-z_]+)\\.[0-9]+ /\\1 /' | head -c "
        "-1 >5;"
        "for dat in 1 2 3 4 5; do cmp <(truth conversions) "
        "<(LC_ALL=C.UTF-8 wraptrace format --json --dat $dat,dg.dat conversions.trc | got); done");
    const struct result result = shell("sed '/^shop.18 /s/ 4 / four /' shop.dat >typo; wraptrace "
                                       "format --dat typo,dg.dat types.trc | grep -c bytes=");
    assert_text(result.out, "4\n");
    assert_contains(result.err, "typo: line 320: the type is not a number");
}
