// What the report does not have of the trace, to keep within its size and memory.
"use strict";

function leftOutItems() {
    const spans = data.spans.rows.filter((span) => span.count > 0).length;
    const details = data.details.rows;
    const unexplained = details.filter(
        (detail) => !detail.explanation && data.spans.rows[detail.span]?.name !== OFF_CPU,
    ).length;
    const unpicked = data.trees.rows.reduce((sum, tree) => sum + tree.samples - tree.picked, 0);
    /** @type {[count: number, what: string][]} */
    const items = [
        [data.spans.left_out, "spans with the least time; wraptrace stats lists all"],
        [spans - details.length, "listed spans' heat maps, answers and slowest instances"],
        [unexplained, "further spans' answers; wraptrace explain gives each"],
        [data.instances.left_out, "waterfalls of slow instances"],
        [unpicked, "samples, from the flame graph; wraptrace export --to folded has all"],
        [
            data.frames.left_out,
            "of the narrowest frames of the flame graph; wraptrace export --to folded has all",
        ],
        [data.counters.left_out, "counters"],
        [data.counter_values_left_out, "values of the counters that appeared last"],
        [
            data.tracepoints.left_out,
            "tracepoints with the fewest records; wraptrace stats lists all",
        ],
        [data.rings.left_out, "of the quietest threads' rates"],
        [
            data.ending.threads_left_out,
            "threads, from the view of threads; wraptrace threads shows more",
        ],
        [data.ending_lines.left_out, "lines of the view of threads; wraptrace threads shows all"],
        [data.losses.left_out, "threads with losses, which the total includes"],
        [data.processes.left_out, "names of processes"],
        [data.inputs.left_out, "names of inputs, which the commands on this page also lack"],
        [data.messages.left_out, "notes on the input"],
    ];
    const texts = items
        .filter(([count]) => count > 0)
        .map(([count, what]) => `${formatCount(count)} ${what}.`);
    return data.flame_is_full
        ? [...texts, "The flame graph's deepest and latest frames, which count for their callers."]
        : texts;
}

function showLeftOut() {
    const items = leftOutItems();
    show(
        "left-out",
        heading("Left out"),
        html(
            "div",
            { class: "card" },
            items.length > 0
                ? html("ul", {}, ...items.map((item) => html("li", {}, item)))
                : html("p", {}, "No span, frame or counter was left out for size."),
            note(
                `Single records are in the trace, and not in this report. Long texts are cut, and end in "...". Times are UTC. Made by wraptrace ${data.version}.`,
            ),
        ),
    );
}
