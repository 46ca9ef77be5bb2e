/* Call chains whose user frames are not simply in the sample. */
#include "formatter/perf/recording.h"

SUITE(perf_chains);

#define KERNEL ((uint64_t)PERF_CONTEXT_KERNEL)
#define USER ((uint64_t)PERF_CONTEXT_USER)
#define DEFERRED ((uint64_t)-640)
#define IN_KERNEL UINT64_C(0xFFFFFFFF81000010)

#define STACKS "map([.stack[].offset[-3:]] | join(\" \"))"

enum {
    CALLCHAIN_DEFERRED = 22
};

static FILE *forge_chains(void)
{
    return forge_samples((struct perf_event_attr){.sample_type = PERF_SAMPLE_CALLCHAIN});
}

Test(perf_chains, a_chain_without_kernel_frames_keeps_its_innermost_function)
{
    FILE *const file = forge_chains();
    PUT_RECORD(file, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL, IN_KERNEL, THREAD(8), 1, 1, 3,
               USER, 0xA00, 0xB00);
    /* With a precise event, the chain begins a little after the sample's address. */
    PUT_RECORD(file, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, 0xA00, THREAD(8), 2, 1, 3, USER,
               0xA04, 0xB00);
    PUT_RECORD(file, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL, IN_KERNEL, THREAD(8), 3, 1, 4,
               KERNEL, IN_KERNEL + 4, USER, 0xA00);
    forge_end(file);
    const char *const stacks = "[\"010 a00 b00\",\"a00 b00\",\"010 a00\"]\n";
    assert_text(query("t.data", STACKS), stacks);
    output_of("wraptrace export --to wtr t.data -o t.wtr");
    assert_text(query("t.wtr", STACKS), stacks);
}

static void put_deferring(FILE *file, uint32_t tid, uint64_t time, uint64_t cookie)
{
    PUT_RECORD(file, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL, IN_KERNEL, THREAD(tid), time, 1,
               4, KERNEL, IN_KERNEL, DEFERRED, cookie);
}

static void put_deferred(FILE *file, uint32_t tid, uint64_t time, uint64_t cookie, uint64_t frame)
{
    PUT_RECORD(file, CALLCHAIN_DEFERRED, 0, cookie, 2, frame, 0xF00, THREAD(tid), time, 1);
}

Test(perf_chains, deferred_frames_join_every_sample_of_their_thread_and_cookie)
{
    FILE *const file = forge_chains();
    put_deferred(file, 9, 6, 77, 0xB00); /* from a ring that perf wrote earlier */
    put_deferring(file, 8, 1, 77);
    put_deferring(file, 8, 2, 77);
    put_deferring(file, 9, 3, 77);
    put_deferred(file, 8, 4, 77, 0xA00);
    PUT_RECORD(file, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, 0xC00, THREAD(8), 7, 1, 2, DEFERRED,
               78);
    put_deferred(file, 8, 8, 78, 0xC00);
    put_deferring(file, 8, 9, 79);
    forge_end(file);
    assert_text(query("t.data", STACKS),
                "[\"010 a00 f00\",\"010 a00 f00\",\"010 b00 f00\",\"c00 f00\",\"010\"]\n");
    assert_contains(shell("wraptrace format t.data").err, "some samples have no user frames");
    assert_count(assert_mirrored(&(const char *){"t.data"}, 1), 5);
}

Test(perf_chains, more_deferred_chains_than_stay_in_memory_are_all_found)
{
    const uint64_t count = 120000;
    FILE *const file = forge_chains();
    for (uint64_t i = 1; i <= count; i++)
        put_deferring(file, 8, i, i << 32);
    for (uint64_t i = 1; i <= count; i++)
        put_deferred(file, 8, count + i, i << 32, i);
    forge_end(file);
    assert_text(output_of("wraptrace format --json t.data | grep -o ',\"0x[0-9a-f]*\",\"0xf00\"' | "
                          "cut -d '\"' -f 2 | md5sum"),
                output_of("seq 120000 | xargs printf '0x%%x\\n' | md5sum"));
}

Test(perf_chains, the_cpus_record_of_calls_replaces_the_frame_pointers)
{
    FILE *const file = forge_samples((struct perf_event_attr){
        .sample_type = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK,
        .branch_sample_type = PERF_SAMPLE_BRANCH_CALL_STACK | PERF_SAMPLE_BRANCH_HW_INDEX});
    PUT_RECORD(file, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL, IN_KERNEL, THREAD(8), 1, 1, 5,
               KERNEL, IN_KERNEL, USER, 0xA10, 0xBAD, 2, 31, 0xB10, 0xA00, 0, 0xC10, 0xB00, 0);
    forge_end(file);
    assert_text(query("t.data", STACKS), "[\"010 a10 b11 c11\"]\n");
}

Test(perf_chains, a_real_recording_of_user_chains_has_the_function_that_entered_the_kernel)
{
    require_perf();
    require(RECORD "-e cpu-clock:k -o probe.data true", "the kernel cannot be sampled here");
    output_of(RECORD "-e cpu-clock:k -g --user-callchains -o t.data workload writes 300000");
    assert_contains(query("--select 'all{sample}' t.data",
                          "map(.stack[1].function) | group_by(.) | max_by(length)[0]"),
                    "write\"");
}
