/* What the tests of `wraptrace report` share. */
#ifndef TESTS_REPORT_H
#define TESTS_REPORT_H

#include "formatter/spans/script.h"

#include <wraptrace/embed.h>

static inline void require_browser(void)
{
    require("command -v chromium && cd \"$SOURCE\" && node -e 'require(\"playwright-core\")'",
            "there is no Chromium or no Playwright: ./dev gets them with apt and npm");
}

/* Makes one of the checks of page.mjs. */
static inline void check_page(const char *check)
{
    const struct result result =
        shell("node \"$SOURCE\"/tests/formatter/report/page.mjs %s", check);
    cr_assert(result.status == 0, "%s", result.err);
}

/* What a jq filter makes of the data in report.html. */
static inline const char *data_of(const char *filter)
{
    return output_of("sed -n '/<script id=\"data\"/,/<.script>/p' report.html | tr -d '\\n' | "
                     "sed 's/^[^>]*>//; s/<.script>$//' | jq -c '%s'",
                     filter);
}

static inline wtr_tracepoint *define_tracepoint(const char *component, const char *name,
                                                wtr_kind kind, const char *format)
{
    const wtr_definition definition = {.size = sizeof definition,
                                       .component = component,
                                       .name = name,
                                       .kind = kind,
                                       .format = format};
    wtr_tracepoint *tracepoint;
    assert_count(wtr_tracepoint_register(&definition, &tracepoint), 0);
    return tracepoint;
}

#endif
