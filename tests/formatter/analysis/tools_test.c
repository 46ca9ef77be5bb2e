/* opcode-mix, annotate and view, on code_run records, whose counts are known exactly. */
#include "formatter/analysis/analyze.h"

#include "formatter/export/forge.h"

#include <sys/mman.h>

SUITE(analyze);

static void install(void *page, const char *name, const char *bytes, size_t size)
{
    cr_assert(mprotect(page, 4096, PROT_READ | PROT_WRITE) == 0);
    memcpy(page, bytes, size);
    if (mprotect(page, 4096, PROT_READ | PROT_EXEC) != 0)
        cr_skip_test("generated code cannot run here: %s", strerror(errno));
    wtr_code_load(vm(), (uintptr_t)page, size, name, page);
}

static int call(void *page, size_t size, int argument)
{
    int (*function)(int);
    memcpy(&function, &page, sizeof function);
    ran((uintptr_t)page, size);
    return function(argument);
}

/* A load, 100 calls, a load at the same address, and 30 calls. */
static void generate_and_run(void)
{
#ifndef __x86_64__
    cr_skip_test("the generated code is for x86-64");
#endif
    void *const page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    install(page, "quadruple", QUADRUPLE, SIZE_OF(QUADRUPLE));
    for (int x = 0; x < 100; x++)
        assert_count(call(page, SIZE_OF(QUADRUPLE), x), 4 * (x + 1));
    install(page, "square", SQUARE, SIZE_OF(SQUARE));
    for (int x = 0; x < 30; x++)
        assert_count(call(page, SIZE_OF(SQUARE), x), x * x ^ 1);
    munmap(page, 4096);
    assert_done(wtr_snap("t.wtr"));
}

Test(analyze, code_that_is_replaced_at_its_address_is_counted_exactly_in_any_slice)
{
    generate_and_run();
    const char *const all = "add=200 imul=30 lea=100 mov=30 ret=130 xor=30\n";
    const char *const last = "imul=10 mov=10 ret=10 xor=10\n";
    assert_text(mix("t.wtr"), all);
    assert_text(mix("- <t.wtr"), all);
    assert_text(mix("--skip 1 t.wtr"), all);
    assert_text(mix(text_of("--thread %d t.wtr", gettid())), all);
    assert_text(mix("--skip 61 t.wtr"), "add=80 imul=30 lea=40 mov=30 ret=70 xor=30\n");
    assert_text(mix("--skip 122 t.wtr"), last);
    assert_text(mix("--skip 122 <(cat t.wtr)"), last);
    assert_text(mix("--since $(wraptrace tail t.wtr | awk 'NR == 1 { print $1 }') t.wtr"), last);
    assert_text(analysed("opcode-mix t.wtr", "[.events[].categories[] | .category, .count]"),
                "[\"integer\",360,\"return\",130,\"move\",30]\n");
    assert_contains(output_of("wraptrace analyze opcode-mix t.wtr"),
                    "vm.code_run: 520 instructions in 130 blocks\n"
                    "        520  100.0%  decoded\n\n"
                    "      COUNT   SHARE  MNEMONIC\n"
                    "        200   38.5%  add\n");
    assert_text(analysed("invariants t.wtr", "[.ok, .invariants[].held]"), "[true,130,130,2,0]\n");
}

Test(analyze, code_is_known_in_a_snap_after_the_rings_have_wrapped)
{
    configure("ring=8k");
    LOAD(0x1000, "quadruple", QUADRUPLE);
    for (int i = 0; i < 10000; i++)
        ran(0x1000, 3);
    snap_as(EM_X86_64);
    assert_text(analysed("opcode-mix t.wtr", ".events[] | [.total < 1000, .total == .decoded]"),
                "[true,true]\n");
}

Test(analyze, moved_and_unloaded_code_is_never_taken_for_what_is_there_now)
{
    LOAD(0x1000, "quadruple", QUADRUPLE);
    ran(0x1000, 3);
    wtr_code_move(vm(), 0x1000, 0x2000, SIZE_OF(QUADRUPLE));
    ran(0x1000, 3);
    ran(0x2003, 2);
    wtr_code_unload(vm(), 0x2000);
    ran(0x2003, 2);
    LOAD(0x2001, "square", SQUARE);
    ran(0x2003, 3);
    snap_as(EM_X86_64);
    assert_text(analysed("view t.wtr", ".instructions[]? | [.address, .found, .text, .function]"),
                "[\"0x1000\",\"decoded\",\"lea eax, [rdi+0x1]\",\"quadruple\"]\n"
                "[\"0x1000\",\"unknown\",null,null]\n"
                "[\"0x2003\",\"decoded\",\"add eax, eax\",\"quadruple\"]\n"
                "[\"0x2003\",\"unknown\",null,null]\n"
                "[\"0x2003\",\"decoded\",\"imul eax, eax\",\"square\"]\n");
    assert_text(analysed("view t.wtr", "del(.instructions)"), query("t.wtr", "."));
    assert_contains(output_of("wraptrace analyze view t.wtr"),
                    "vm.code_run address=0x2003 size=3\n"
                    "            2003  0fafc0                imul eax, eax  <square+0x2>\n");
}

Test(analyze, what_cannot_be_decoded_is_counted_and_labelled)
{
    LOAD(0x1000, "odd", "\x90\x06\x90");
    wtr_code_load(vm(), 0x2000, 16, "bare", NULL);
    mapped(0x3000, 4096, "[vdso]");
    const uint64_t addresses[] = {0x1000, 0x2000, 0x3000, 0x5000, UINT64_C(0xFFFFFFFF81000000)};
    for (size_t i = 0; i < COUNT(addresses); i++)
        for (size_t times = 0; times <= i; times++)
            ran(addresses[i], 3);
    snap_as(EM_X86_64);
    assert_contains(output_of("wraptrace analyze opcode-mix t.wtr"),
                    "          1    6.2%  decoded\n"
                    "          1    6.2%  undecodable\n"
                    "          2   12.5%  in code whose bytes are missing\n"
                    "          4   25.0%  at unknown addresses\n"
                    "          5   31.2%  in the kernel\n"
                    "          3   18.8%  in the vDSO\n");
    assert_text(analysed("annotate t.wtr", "[.events[].functions[] | .function // .module]"),
                "[\"[kernel]\",\"[unknown]\",\"[vdso]\",\"odd\",\"bare\"]\n");
}

Test(analyze, annotate_joins_repeated_loads_and_finds_functions_by_name)
{
    for (int again = 0; again < 2; again++) {
        LOAD(0x1000, "Shop.sum", QUADRUPLE);
        ran(0x1000, 5);
    }
    LOAD(0x2000, "Shop.summary\n", SQUARE);
    ran(0x2000, 2);
    snap_as(EM_X86_64);
    assert_contains(output_of("wraptrace analyze annotate t.wtr"),
                    "\n          4   80.0%  Shop.sum in [generated]\n"
                    "          2   40.0%          1000  8d4701                lea eax, [rdi+0x1]\n"
                    "          2   40.0%          1003  01c0                  add eax, eax\n"
                    "                             1005  01c0                  add eax, eax\n"
                    "                             1007  c3                    ret\n\n"
                    "          1   20.0%  Shop.summary\\n in [generated]\n");
    const char *const counts = "[.events[].functions[].count]";
    assert_text(analysed("annotate t.wtr Shop.sum", counts), "[4]\n");
    assert_text(analysed("annotate t.wtr 'Shop.*y?'", counts), "[1]\n");
    assert_text(analysed("annotate t.wtr t.wtr sum", counts), "[8,2]\n");
}

Test(analyze, annotate_keeps_in_step_past_data_and_shortens_a_large_function)
{
    char bytes[2000];
    memset(bytes, 0x90, sizeof bytes);
    bytes[999] = (char)0xB8; /* as an instruction it would swallow the next four bytes */
    wtr_code_load(vm(), 0x1000, sizeof bytes, "large", bytes);
    ran(0x1000 + 1000, 1);
    snap_as(EM_X86_64);
    assert_text(analysed("annotate t.wtr", ".. | select(.count? == 1) | .text // empty"), "nop\n");
    assert_text(output_of("wraptrace analyze annotate t.wtr | grep -c nop"), "48\n");
    assert_text(output_of("wraptrace analyze annotate t.wtr large | grep -c nop"), "1999\n");
}

Test(analyze, x86_64_has_each_category)
{
    LOAD(0x1000, "f",
         "\x55\x48\x01\xF8\x66\x0F\xEF\xC0\x62\xF1\x7D\x48\xFE\xC1\xF0\xFF\x07\x87\x07\x0F\x05"
         "\x66\x90\x0F\xA2\x74\x00\xFF\xD0\xC3");
    ran(0x1000, 30);
    snap_as(EM_X86_64);
    assert_text(analysed("view t.wtr", ".instructions[]? | .mnemonic + \" \" + .category"),
                "push move\nadd integer\npxor simd\nvpaddd simd\ninc atomic\nxchg atomic\n"
                "syscall system\nnop nop\ncpuid other\njz branch\ncall call\nret return\n");
}

Test(analyze, aarch64_is_decoded_on_any_host)
{
    const uint32_t words[] = {0xAA0103E0, 0x91000400, 0xF9400020, 0xFFFFFFFF,
                              0x4EA18400, 0xC85F7C20, 0xD4000001, 0xD503201F,
                              0x54FFFF01, 0x94000002, 0xD65F03C0};
    wtr_code_load(vm(), 0x1000, sizeof words, "f", words);
    ran(0x1000, sizeof words);
    ran(0x1002, 4);
    snap_as(EM_AARCH64);
    assert_text(analysed("view t.wtr", ".instructions[]? | \"\\(.category): \\(.text // .found)\""),
                "move: mov x0, x1\ninteger: add x0, x0, #1\nmove: ldr x0, [x1]\nnull: undecodable\n"
                "simd: add v0.4s, v0.4s, v1.4s\natomic: ldxr x0, [x1]\nsystem: svc #0\nnop: nop\n"
                "branch: b.ne #0x1000\ncall: bl #0x102c\nreturn: ret\nnull: undecodable\n");
    assert_text(mix("t.wtr"), "add=2 b.ne=1 bl=1 ldr=1 ldxr=1 mov=1 nop=1 ret=1 svc=1\n");
    const struct result result = shell("wraptrace analyze invariants t.wtr");
    assert_count(result.status, 1);
    assert_contains(result.out, "0x1002 is inside an instruction of f\n\n");
}

Test(analyze, wrong_usage_and_other_architectures_are_refused_with_the_cause)
{
    LOAD(0x1000, "f", QUADRUPLE);
    ran(0x1000, 3);
    snap_as(EM_RISCV);
    output_of("mv t.wtr riscv.wtr");
    snap_as(EM_X86_64);
    static const char *const cases[][2] = {
        {"opcode-mix riscv.wtr", "the architecture is RISC-V"},
        {"invariants riscv.wtr -o out", "the architecture is RISC-V"},
        {"", "the tool is missing"},
        {"t.wtr", "unknown tool 't.wtr'"},
        {"view", "the input is missing"},
        {"view absent.wtr", "absent.wtr: No such file"},
        {"view --jobs 0 t.wtr", "--jobs must be at least 1"},
        {"view --jobs many t.wtr", "--jobs takes a number"},
        {"view --sysroot t.wtr t.wtr", "--sysroot t.wtr: Not a directory"},
        {"view t.wtr -o /dev/full", "No space left"},
        {"annotate t.wtr g", "in a function named 'g'"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        const struct result result = shell("wraptrace analyze %s", cases[i][0]);
        assert_contains(result.err, cases[i][1]);
        assert_count(result.status, 2);
        assert_text(result.out, "");
    }
    cr_assert(access("out", F_OK) != 0);
    assert_text(output_of("wraptrace analyze annotate --limit 1 t.wtr -o out; cat out"),
                "There are no samples and no code_run records.\n");
}

Test(analyze, a_damaged_trace_gives_what_is_intact_and_status_1)
{
    LOAD(0x1000, "f", QUADRUPLE);
    for (int i = 0; i < 5000; i++)
        ran(0x1000, 3);
    snap_as(EM_X86_64);
    const struct bytes trace = read_file("t.wtr");
    trace.data[trace.size / 2] ^= 1;
    write_file("t.wtr", trace.data, trace.size);
    const struct result result = shell("wraptrace analyze opcode-mix t.wtr");
    assert_count(result.status, 1);
    assert_contains(result.out, "100.0%  lea\n");
}

/* Each of so many threads runs a block that was never loaded. */
static void forge_runs(uint32_t threads)
{
    struct forge *const forge = forge_open("t.wtr", 7);
    const struct wtri_definition definition = {.id = 1,
                                               .component = "vm",
                                               .name = "code_run",
                                               .groups = "code",
                                               .format = "address=%p size=%zu",
                                               .arg_count = 2,
                                               .arg_names = {"address", "size"}};
    uint8_t entry[256];
    wtri_definition_encode(&definition, entry);
    cr_assert(wtri_encode_catalog(&forge->encoder, entry, wtri_definition_size(&definition)) == 0);
    for (uint32_t n = 1; n <= threads; n++) {
        const uint64_t args[] = {n, 1};
        forge_record(forge, (struct forged){n, n, n % 4, 1, args, sizeof args, 0});
        if (n % 1000 == 0)
            forge_sync(forge, n + 1, n + 1, 0);
    }
    forge_close(forge);
}

Test(analyze, memory_is_bounded_for_200000_threads)
{
    forge_runs(200000);
    const long peak = peak_memory("analyze annotate t.wtr -o out");
    cr_assert(peak < 64 << 10, "%ld KiB", peak);
    assert_contains(output_of("cat out"), "200000  100.0%  at unknown addresses");
}

static void *run_nops(void *unused)
{
    ran(0x1000, 1000);
    return unused;
}

Test(analyze, memory_is_bounded_when_many_threads_each_run_much_code)
{
    char nops[1000];
    memset(nops, 0x90, sizeof nops);
    assert_done(START(.options = "ring=8k,wait=forever,output=t.wtr"));
    wtr_code_load(vm(), 0x1000, sizeof nops, "nops", nops);
    for (int i = 0; i < 1500; i++)
        run_threads(1, run_nops, 0);
    assert_done(wtr_shutdown());
    set_machine(EM_X86_64);
    const long peak = peak_memory("analyze annotate t.wtr -o out");
    cr_assert(peak < 250 << 10, "%ld KiB", peak);

    assert_contains(output_of("cat out"), "1500000 instructions in 1500 blocks");
    assert_text(output_of("grep -c ' 1500 .* nop$' out"), "1000\n");
}

Test(analyze, the_example_tool_counts_instructions_by_length)
{
    generate_and_run();
    assert_text(output_of("lengths t.wtr"), " 1 bytes: 130\n 2 bytes: 230\n 3 bytes: 160\n");
}

Test(analyze, short_lived_code_takes_little_memory_in_every_tool)
{
    char nops[30];
    memset(nops, 0x90, sizeof nops);
    assert_done(START(.options = "wait=forever,output=t.wtr"));
    for (uint64_t i = 0; i < 100000; i++) {
        wtr_code_load(vm(), 0x1000 + 32 * i, sizeof nops, "nops", nops);
        ran(0x1000 + 32 * i, sizeof nops);
        wtr_code_unload(vm(), 0x1000 + 32 * i);
    }
    assert_done(wtr_shutdown());
    set_machine(EM_X86_64);
    for (const char *const *tool = (const char *[]){"opcode-mix", "invariants", "annotate", NULL};
         *tool; tool++) {
        const long peak = peak_memory(text_of("analyze %s t.wtr -o out", *tool));
        cr_assert(peak < 192 << 10, "%s takes %ld KiB", *tool, peak);
    }
    assert_contains(output_of("cat out"), "3000000 instructions in 100000 blocks");
    assert_text(output_of("grep -c '^ *1 .* nop$' out"), "300\n");
    const long peak = peak_memory("analyze annotate --json --limit 100000 t.wtr");
    cr_assert(peak < 128 << 10, "the JSON takes %ld KiB", peak);
}

Test(analyze, blocks_that_overlap_or_leave_their_function_count_for_each_instruction)
{
    LOAD(0x1000, "quadruple", QUADRUPLE);
    LOAD(0x1008, "square", SQUARE);
    for (int i = 0; i < 3000; i++) {
        ran(0x1000, 5);
        ran(0x1003, 2);
        ran(0x1003, 7);
    }
    snap_as(EM_X86_64);
    assert_text(
        analysed("annotate t.wtr", ".events[].functions[] | [.count, .instructions[].count]"),
        "[18000,3000,9000,3000,3000]\n[3000,3000,0,0,0]\n");
}

Test(analyze, an_exported_slice_has_the_code_of_its_blocks_once)
{
    LOAD(0x1000, "quadruple", QUADRUPLE);
    LOAD(0x2000, "unused", SQUARE);
    ran(0x1000, SIZE_OF(QUADRUPLE));
    LOAD(0x3000, "square", SQUARE);
    ran(0x3000, SIZE_OF(SQUARE));
    wtr_code_unload(vm(), 0x1000);
    ran(0x1000, SIZE_OF(QUADRUPLE));
    snap_as(EM_X86_64);
    for (const char *const *slice = (const char *[]){"--skip 2", "--select vm.code_run", NULL};
         *slice; slice++) {
        output_of("wraptrace export --to wtr %s t.wtr -o out.wtr", *slice);
        assert_text(analysed("annotate out.wtr", "."), analysed("annotate t.wtr", "."));
        assert_text(output_of("wraptrace format --json out.wtr | jq -r '.args.name | values'"),
                    "quadruple\nsquare\n");
    }
}
