/* Where the records of a perf.data are: in compressed ones, in a directory, and between AUX data.
 */
#include "formatter/perf/recording.h"

#include <zstd.h>

SUITE(perf_storage);

enum {
    SAMPLE_SIZE = 40,
    AUXTRACE = 71,
    COMPRESSED = 81,
    COMPRESSED2 = 83
};

#define TIMES "wraptrace format --json %s | jq .ticks | md5sum"

/* Samples at the times first, first + step and so on. */
static struct bytes make_samples(uint64_t first, uint64_t step, size_t count)
{
    uint64_t seed = first;
    FILE *const file = fopen("samples", "wb");
    cr_assert(file);
    for (size_t i = 0; i < count; i++)
        PUT_RECORD(file, PERF_RECORD_SAMPLE, 0, next_random(&seed) % 4096, THREAD(8),
                   first + i * step, 1);
    forge_end(file);
    return read_file("samples");
}

/*
 * Neither zstd's blocks nor the compressed records end where a sample does. perf never ends its
 * frame, but others may.
 */
static void put_compressed(FILE *file, uint32_t type, struct bytes samples, ZSTD_EndDirective end)
{
    const size_t block = 200001;
    const size_t piece = 1003;
    ZSTD_CCtx *const stream = ZSTD_createCCtx();
    ZSTD_outBuffer out = {keep(malloc(samples.size + 4096)), samples.size + 4096, 0};
    for (ZSTD_inBuffer in = {samples.data, 0, 0}; in.pos < samples.size;) {
        in.size = in.size + block < samples.size ? in.size + block : samples.size;
        assert_count(ZSTD_compressStream2(stream, &out, &in, end), 0);
    }
    ZSTD_freeCCtx(stream);
    for (size_t done = 0; done < out.pos; done += piece) {
        const size_t size = out.pos - done < piece ? out.pos - done : piece;
        const size_t padding = type == COMPRESSED2 ? 8 - size % 8 : 0;
        put_header(file, type, size + (type == COMPRESSED2 ? 8 + padding : 0));
        if (type == COMPRESSED2)
            put_number(file, size, 8);
        put_bytes(file, (const char *)out.dst + done, size);
        put_number(file, UINT64_MAX, padding);
        put_header(file, 68, 0);
    }
}

static void forge_compressed(uint32_t type, size_t count, ZSTD_EndDirective end)
{
    FILE *const file = forge_samples((struct perf_event_attr){0});
    PUT_RECORD(file, PERF_RECORD_SAMPLE, 0, 0, THREAD(8), 1, 1);
    put_compressed(file, type, make_samples(3, 1, count - 2), end);
    PUT_RECORD(file, PERF_RECORD_SAMPLE, 0, 0, THREAD(8), 2, 1);
    forge_end(file);
}

Test(perf_storage, compressed_records_of_both_types_are_read_across_their_ends)
{
    for (int i = 0; i < 4; i++) {
        forge_compressed(i % 2 ? COMPRESSED2 : COMPRESSED, 12000,
                         i < 2 ? ZSTD_e_flush : ZSTD_e_end);
        assert_text(output_of(TIMES, "t.data"), output_of("seq 12000 | md5sum"));
    }
    assert_text(output_of("cat t.data | " TIMES, "-"), output_of("seq 12000 | md5sum"));
    assert_count(assert_mirrored(&(const char *){"t.data"}, 1), 12000);
}

Test(perf_storage, a_hole_in_compressed_data_keeps_what_came_before_and_invents_nothing)
{
    forge_compressed(COMPRESSED, 30000, ZSTD_e_flush);
    const struct bytes good = read_file("t.data");
    memset(good.data + good.size / 2, 0xEE, 1100);
    write_file("holed.data", good.data, good.size);
    damaged_output_of("wraptrace format --json holed.data >holed.json", "damaged compressed data");
    const long count = strtol(output_of("wc -l <holed.json"), NULL, 10);
    cr_assert(count > 5000 && count < 20000, "%ld", count);
    assert_text(output_of("md5sum <holed.json"),
                output_of("wraptrace format --json --limit %ld t.data | md5sum", count));
}

Test(perf_storage, compressed_data_that_is_no_records_or_ends_inside_one_is_reported)
{
    struct bytes samples = make_samples(1, 1, 3);
    FILE *file = forge_samples((struct perf_event_attr){0});
    samples.size -= 10;
    put_compressed(file, COMPRESSED, samples, ZSTD_e_flush);
    forge_end(file);
    const struct result result = shell("wraptrace check t.data");
    assert_contains(result.out, "ok, 2 records");
    assert_contains(result.err, "its compressed data ends inside a record, after 30 bytes");

    file = forge_samples((struct perf_event_attr){0});
    memset(samples.data + SAMPLE_SIZE, 0, 8);
    put_compressed(file, COMPRESSED, samples, ZSTD_e_flush);
    forge_end(file);
    assert_contains(
        damaged_output_of("wraptrace check t.data", "damaged compressed data at offset"),
        "damaged, 1 record");
}

Test(perf_storage, memory_does_not_grow_with_compressed_data)
{
    skip_under_qemu("its own memory dwarfs ours");
    skip_under_asan("its own memory dwarfs ours");
    require("test -x /usr/bin/time", "GNU time is not installed");
    forge_compressed(COMPRESSED, 1000000, ZSTD_e_flush); /* 40 MB */
    const struct result result = shell("/usr/bin/time -f %%M wraptrace check t.data");
    assert_contains(result.out, "ok, 1000000 records");
    cr_assert(strtol(result.err, NULL, 10) < 20000, "%s KB", result.err);
}

/* The odd files are compressed. */
static void forge_directory(size_t files, size_t samples_each)
{
    const struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE, .sample_type = BASIC_FIELDS};
    const uint64_t data = 104 + sizeof attr + 16;
    output_of("mkdir d");
    FILE *file = fopen("d/data", "wb");
    cr_assert(file);
    put_bytes(file, "PERFILE2", 8);
    put_bytes(file, (const uint64_t[12]){104, data - 104, 104, data - 104, data, 8, 0, 0, 1 << 24},
              96);
    put_bytes(file, &attr, sizeof attr);
    put_bytes(file, (const uint64_t[]){0, 0}, 16);
    put_header(file, 68, 0);
    put_bytes(file, (const uint64_t[]){data + 24, 8, 1}, 24); /* the directory's version */
    forge_end(file);
    for (size_t i = 0; i < files; i++) {
        const struct bytes samples = make_samples(i + 1, files, samples_each);
        cr_assert((file = fopen(text_of("d/data.%zu", i), "wb")));
        if (i % 2)
            put_compressed(file, COMPRESSED, samples, ZSTD_e_flush);
        else
            put_bytes(file, samples.data, samples.size);
        forge_end(file);
    }
}

Test(perf_storage, the_files_of_a_directory_are_merged_with_few_descriptors)
{
    forge_directory(60, 20);
    const char *const all = output_of("seq 1200 | md5sum");
    assert_text(output_of("ulimit -n 30; " TIMES, "d"), all);
    assert_text(output_of(TIMES, "d/"), all);
    assert_text(output_of(TIMES, "d/data"), all);
    assert_text(output_of("cd d && " TIMES, "data"), all);
    assert_count(assert_mirrored(&(const char *){"d"}, 1), 1200);
    assert_text(output_of("wraptrace stats --json d | jq .records"), "1200\n");
    assert_text(output_of("wraptrace export --to wtr d -o t.wtr && " TIMES, "t.wtr"), all);
    assert_contains(output_of("ulimit -n 40; wraptrace stats --json $(yes d | head -50)"),
                    "\"records\":60000");
}

Test(perf_storage, what_a_directory_lacks_is_named_and_no_output_replaces_its_files)
{
    forge_directory(4, 10);
    assert_contains(shell("wraptrace format -o d/data.2 d").err, "would overwrite an input");
    assert_contains(shell("wraptrace format -o d/data d").err, "would overwrite an input");
    assert_contains(shell("wraptrace format -o d/data.0 d/data").err, "would overwrite an input");
    output_of(
        "wraptrace format -o d/data.txt d && wraptrace format -o d/data.txt d && rm d/data.1");
    assert_contains(damaged_output_of("wraptrace check d", "data.1 is missing"), "30 records");
    output_of("truncate -s -5 d/data.2");
    assert_contains(
        damaged_output_of("wraptrace check d", "d/data.2: damaged record at offset 360"),
        "29 records");
    const struct result result = shell("cp d/data alone && wraptrace format alone");
    assert_count(result.status, 2);
    assert_contains(result.err, "give the whole directory");
    assert_contains(shell("wraptrace format .").err, "Is a directory");
}

Test(perf_storage, aux_data_is_passed_over_with_a_note)
{
    const struct bytes lookalike = make_samples(50, 1, 3000);
    FILE *const file = forge_samples((struct perf_event_attr){0});
    PUT_RECORD(file, 70, 0, 1, 0);
    PUT_RECORD(file, PERF_RECORD_SAMPLE, 0, 0, THREAD(8), 1, 1);
    PUT_RECORD(file, AUXTRACE, 0, lookalike.size, 0, 0, 0, 0);
    put_bytes(file, lookalike.data, lookalike.size);
    PUT_RECORD(file, PERF_RECORD_SAMPLE, 0, 0, THREAD(8), 2, 1);
    forge_end(file);
    assert_text(query("t.data", "map(.ticks)"), "[1,2]\n");
    assert_contains(shell("wraptrace check t.data").err, "note: t.data: its 120048 bytes of AUX");
}

Test(perf_storage, the_closing_messages_of_perf_in_its_pipe_are_no_damage)
{
    forge_compressed(COMPRESSED2, 5, ZSTD_e_flush);
    output_of("echo '[ perf record: Woken up 1 times to write data ]' >>t.data");
    const struct result result = shell("wraptrace check t.data");
    assert_contains(result.out, "ok, 5 records");
    assert_contains(result.err, "it ends with perf's messages");
}

Test(perf_storage, the_compressed_files_of_newer_perfs_are_read)
{
    require_public_files();
    assert_count(number_from("--select 'all{sample}' " PUBLIC
                             "/linux-perf-data/sleep.compressed.pipe.data",
                             "length"),
                 8);
    assert_count(number_from("--select 'all{sample}' " PUBLIC
                             "/linux-perf-data/sleep.compressed2.data",
                             "length"),
                 7);
}

Test(perf_storage, real_compressed_files_pipes_and_directories_have_what_perf_prints)
{
    require_perf();
    require(RECORD "-z --threads -e cpu-clock -o probe true", "this perf has no -z or --threads");
    static const char *const ways[] = {"-z -o t0", "-z -o - >t1", "--threads -o t2",
                                       "--threads -z -o t3"};
    for (size_t i = 0; i < COUNT(ways); i++) {
        output_of(RECORD "-g -e cpu-clock %s workload threads", ways[i]);
        assert_samples_are_perfs(text_of("t%zu", i));
        assert_contains(shell("wraptrace export --to folded t%zu", i).out,
                        ";run_thread;repeat;spin ");
    }
}
