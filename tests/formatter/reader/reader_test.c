#include "support/support.h"

#include <dlfcn.h>

SUITE(reader);

static wtr_reader *open_path(const char *path, wtr_reader_options options)
{
    wtr_reader *reader = NULL;
    options.size = sizeof options;
    cr_assert(wtr_reader_open(&path, 1, &options, &reader) == 0, "%s", wtr_reader_error_message());
    return reader;
}

static int stop_at_five(const wtr_record *record, void *number)
{
    wtr_record_arg_uint(record, 0, number);
    return *(uint64_t *)number == 5 ? 42 : 0;
}

Test(reader, a_stopped_walk_goes_on_by_cursor)
{
    output_of("host snap 10 t.wtr");
    for (int order = 0; order < 2; order++) {
        wtr_reader *const reader =
            open_path("t.wtr", (wtr_reader_options){.order = (wtr_order)order});
        const wtr_record *record = NULL;
        uint64_t number = 0;
        assert_count(wtr_reader_walk(reader, stop_at_five, &number), 42);
        assert_count(wtr_reader_next(reader, &record), 1);
        assert_count(stop_at_five(record, &number), 0);
        assert_count(number, order ? 4 : 6);
        assert_count(wtr_reader_walk(reader, stop_at_five, &number), 0);
        assert_count(number, order ? 0 : 9);
        assert_count(wtr_reader_next(reader, &record), 0);
        wtr_reader_close(reader);
    }
}

Test(reader, inputs_of_all_kinds_merge_by_time_and_mirror)
{
    output_of(
        "WRAPTRACE=output=a.wtr,ring=16k,wait=forever host series 3 30000 40 & "
        "WRAPTRACE=persist=b.wtr,ring=4m host series 2 30000 40 & host snap 20000 c.wtr; wait");
    assert_count(assert_mirrored((const char *[]){"a.wtr", "b.wtr", "c.wtr", "a.wtr"}, 4), 260000);
    assert_text(
        output_of("wraptrace format a.wtr b.wtr c.wtr | cut -d ' ' -f 1 | sort -c && echo sorted"),
        "sorted\n");
}

Test(reader, memory_does_not_grow_with_the_length_of_the_trace)
{
    skip_under_qemu("its own memory dwarfs ours");
    skip_under_asan("it needs more address space");
    /* 240,000 blocks and 240 MB: neither they nor an index of them fit the limit. */
    output_of("WRAPTRACE=output=t.wtr,buffers=1k,ring=256k,wait=forever host series 2 120000 2800");
    assert_text(
        output_of("ulimit -d 28000; wraptrace check t.wtr; cat t.wtr | wraptrace check -;"
                  "wraptrace format --reverse t.wtr | wc -l"),
        "t.wtr: ok, 240000 records, 0 lost, 0 cut\n-: ok, 240000 records, 0 lost, 0 cut\n240000\n");
}

Test(reader, following_says_when_there_is_nothing_new_yet)
{
    static const char *const options[][2] = {{"persist=r.wtr", "r.wtr"}, {"output=t.wtr", "t.wtr"}};
    wtr_reader *readers[2];
    for (size_t i = 0; i < 2; i++) {
        configure("%s", options[i][0]);
        readers[i] = open_path(options[i][1], (wtr_reader_options){.follow = 1});
    }
    struct ledger ledgers[2] = {0};
    for (uint64_t count = 0; count < 3000; count += 1000) {
        emit_series(count, 1000, 200);
        for (size_t i = 0; i < 2; i++)
            for (int tries = 0; ledgers[i].records < count + 1000; tries++, usleep(1000))
                if (wtr_reader_walk(readers[i], ledger_add, &ledgers[i]) != -EAGAIN ||
                    tries > 30000)
                    cr_assert_fail("%s: %" PRIu64 " records", options[i][1], ledgers[i].records);
    }
    configure("output=/dev/null");
    assert_count(wtr_reader_walk(readers[1], ledger_add, &ledgers[1]), 0);
    for (size_t i = 0; i < 2; i++) {
        assert_balanced(&ledgers[i], 3000);
        wtr_reader_close(readers[i]);
    }
}

Test(reader, failures_have_their_errno_and_a_message)
{
    wtr_reader *reader = NULL;
    write_file("text", "no trace at all", 15);
    assert_count(wtr_reader_open((const char *[]){"absent"}, 1, NULL, &reader), -ENOENT);
    assert_text(wtr_reader_error_message(), "absent: No such file or directory");
    assert_count(wtr_reader_open((const char *[]){"text"}, 1, NULL, &reader), -EBADMSG);
    assert_count(wtr_reader_open((const char *[]){NULL}, 1, NULL, &reader), -EINVAL);
    assert_count(wtr_reader_open(NULL, 0, NULL, &reader), -EINVAL);
    assert_count(wtr_reader_open((const char *[]){"text"}, 1, &(wtr_reader_options){0}, &reader),
                 -EINVAL);
    assert_contains(wtr_reader_error_message(), "size");
    cr_assert_null(reader);
}

Test(reader, files_of_every_released_format_read_as_they_did)
{
    output_of(
        "cd $SOURCE/tests/formatter/wtr/released; wraptrace format --json v1-snap.wtr | cmp - "
        "v1-snap.jsonl;"
        "wraptrace format --json v1-generation?.wtr 2>/dev/null | cmp - v1-generation.jsonl;"
        "wraptrace format --json v1-zstd.wtr | cmp - v1-zstd.jsonl;"
        "wraptrace format --json v1-columns.wtr | cmp - v1-columns.jsonl;"
        "zcat v1-rings.wtr.gz | wraptrace format --json - | cmp - v1-rings.jsonl");
    /* The catalog's extension: two tasks whose spans overlap, and a blob with a media type. */
    assert_text(output_of("notes=$SOURCE/tests/formatter/wtr/released/v1-notes\n"
                          "wraptrace format --json $notes.wtr | cmp - $notes.jsonl\n"
                          "wraptrace stats --json $notes.wtr | jq '.spans[0].max_ns'\n"
                          "wraptrace export --to ctf $notes.wtr -o ctf\n"
                          "grep -ao image/png ctf/metadata"),
                "9848\nimage/png\n");
}

/* The program that wrote it is on no machine, so only its generated code has names and bytes. */
/* A record's text and stack are left out, since their names depend on this machine's files. */
Test(reader, what_the_format_gained_in_0_4_reads_as_it_did)
{
    output_of(
        "cp $SOURCE/tests/formatter/wtr/released/v1-{crash,gaps,merged,stacks}.* . && gunzip *.gz");
    for (const char *const *name = (const char *[]){"crash", "gaps", "merged", "stacks", NULL};
         *name; name++)
        output_of("wraptrace format --json v1-%s.wtr 2>notes | sed 's/,\"text\":\".*/}/' | cmp - "
                  "v1-%s.jsonl",
                  *name, *name);
    /* A traced function, a named task, an unwind and a crash. */
    assert_text(
        output_of(
            "wraptrace spans --json v1-crash.wtr | jq -c '[.tracepoint, .task_name, .unwound]'"),
        "[\"leaf\",null,null]\n[\"vm.call\",\"fiber\",true]\n[\"app.request\",null,null]\n");
    assert_contains(shell("wraptrace threads v1-crash.wtr").out,
                    "CRASHED with SIGSEGV: nothing is mapped at 0x10\n    #0  runtime+0x164d");
    /* Two processes with one pid. */
    assert_text(
        output_of("wraptrace stats --json v1-merged.wtr | jq -c '.spans[0] | [.count, .max_ns]'"),
        "[4,9848]\n");
    /* A runtime's frames, the stacks of switches, and a kernel event with a call chain. */
    const char *const folded = shell("wraptrace export --to folded v1-stacks.wtr").out;
    assert_contains(folded, ";main chunk;sorted;");
    assert_contains(folded, "perf.off_cpu;[preempted];released-lua;");
    assert_text(output_of("wraptrace format --json --select syscalls v1-stacks.wtr 2>notes | jq -r "
                          "'.stack[-1].module'"),
                "released-lua\n");
}

Test(reader, released_samples_and_kernel_events_read_as_they_did)
{
    setenv("PERF", SOURCE_DIRECTORY "/tests/formatter/wtr/released/v1-perf", 1);
    assert_text(output_of("wraptrace format --json $PERF.wtr 2>notes | cmp - $PERF.jsonl\n"
                          "grep -c '/released-workload: No such file' notes"),
                "1\n");
    assert_contains(shell("wraptrace format --kernel-style $PERF.wtr").out,
                    "prev_state=S ==> next_comm=swapper/0");
    assert_contains(shell("wraptrace analyze annotate $PERF.wtr").out,
                    "4   66.7%  7f25e5611003  75fb");
}

static int keep_loss_texts(const wtr_record *record, void *user)
{
    const char **const texts = user;
    static const char *const libraries[] = {"libwraptrace.so", "libwraptrace-reader.so"};
    for (size_t i = 0; wtr_record_kind(record) == WTR_KIND_LOST && i < COUNT(libraries); i++) {
        char text[64];
        __typeof__(wtr_record_text) *record_text;
        void *const library = dlopen(text_of(BUILD_DIRECTORY "/lib/%s", libraries[i]), RTLD_NOW);
        cr_assert(library, "%s", dlerror());
        *(void **)&record_text = dlsym(library, "wtr_record_text");
        record_text(record, text, sizeof text);
        texts[i] = text_of("%s", strchr(text, ' '));
    }
    return *texts != NULL;
}

/* Both libraries export the wtr_record functions, and the order of linking picks one. */
Test(reader, either_library_gives_a_loss_of_another_its_unit)
{
    static const char *const cases[][2] = {
        {"t.wtr", " records lost"},
        {SOURCE_DIRECTORY "/tests/formatter/omr/traces/derived-lost.trc", " buffers lost"}};
    configure("buffers=1k,ring=4k");
    emit_series(0, 10000, 0);
    assert_count(wtr_snap("t.wtr"), 0);
    for (size_t i = 0; i < COUNT(cases); i++) {
        const char *texts[2] = {0};
        wtr_reader *const reader = open_path(cases[i][0], (wtr_reader_options){0});
        assert_count(wtr_reader_walk(reader, keep_loss_texts, texts), 1);
        assert_text(texts[0], cases[i][1]);
        assert_text(texts[1], cases[i][1]);
        wtr_reader_close(reader);
    }
}
