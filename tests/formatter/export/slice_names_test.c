/* A slice that is exported as a trace names its addresses as the whole input does. */
#include "support/perf.h"

SUITE(slice_names);

static const char *stacks_of(const char *input)
{
    return query(input, "map(select(.stack) | [.time, .pid, .tid, .stack])");
}

/* Returns the stacks. The export is left in out.wtr. */
static const char *assert_same_stacks(const char *slice)
{
    output_of("wraptrace export --to wtr %s -o out.wtr 2>notes; wraptrace check out.wtr", slice);
    const char *const expected = stacks_of(slice);
    assert_text(stacks_of("out.wtr"), expected);
    return expected;
}

Test(slice_names, samples_keep_their_modules_generated_code_and_kernel)
{
    static const char *const slices[] = {"--since +30ms", "--select 'all{sample}'", "--skip 40"};
    require_sampling();
    assert_count(
        shell("export WRAPTRACE='sample={cpu-clock,callchain}'\n"
              "wraptrace record -o m.wtr -- workload modules $BUILD/lib/lib{apple,melon}.so\n"
              "wraptrace record -o g.wtr -- workload generated")
            .status,
        0);
    for (size_t i = 0; i < COUNT(slices); i++) {
        assert_contains(assert_same_stacks(text_of("%s m.wtr", slices[i])), "spin_melon");
        assert_contains(assert_same_stacks(text_of("%s g.wtr", slices[i])), "second");
        assert_contains(assert_same_stacks(text_of("%s m.wtr g.wtr", slices[i])), "anonymous");
    }
    assert_same_stacks("--since -20ms m.wtr");
    assert_text(query("out.wtr", "any(.args.path // \"\" | test(\"apple\"))"), "false\n");
}

Test(slice_names, so_do_those_of_perf_data)
{
    assert_contains(assert_same_stacks("--select 'all{sample}' " RECORDINGS "/cpu-clock.data"),
                    "\"module\"");
}
