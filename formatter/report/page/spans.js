// The table of spans, and for the chosen one the answer of `explain` and its slowest instances.
"use strict";

const EXPLANATION_HEADING_WIDTH = 12;
const OFF_CPU = "perf.off_cpu";
const MOSTLY_IDLE = [OFF_CPU, "jvm.park", "jvm.wait"];

/** There must be a span. A thread's idle time is not what a reader comes for. */
function chosenSpan() {
    const name = stateOf("span");
    return (
        data.spans.rows.find((span) => span.name === name) ??
        data.spans.rows.find((span) => !MOSTLY_IDLE.includes(span.name)) ??
        data.spans.rows[0]
    );
}

/** @param {Span} span */
function detailOf(span) {
    return data.details.rows.find((detail) => data.spans.rows[detail.span] === span);
}

/**
 * Slowest first. The state's `instance` counts them from 1.
 * @param {Span} span
 */
function instancesOf(span) {
    return data.instances.rows.filter((instance) => data.spans.rows[instance.span] === span);
}

/**
 * @param {string} name
 * @returns {HTMLElement}
 */
function spanLink(name) {
    return link({ view: "span", span: name, instance: null }, recorded(name));
}

/** @returns {Column<Span>[]} */
function spanColumns() {
    const most = Math.max(...data.spans.rows.map((span) => span.total));
    return [
        {
            label: "Span",
            isText: true,
            key: (span) => span.name,
            cell: (span) => spanLink(span.name),
        },
        numberColumn("Count", (span) => span.count, formatCount),
        {
            label: "Total",
            key: (span) => span.total,
            cell: (span) => meter(span.total / most, figure(span.total, formatDuration)),
        },
        numberColumn("Self", (span) => span.self, formatDuration),
        numberColumn("p50", (span) => span.p50, formatDuration),
        numberColumn("p99", (span) => span.p99, formatDuration),
        numberColumn("Max", (span) => span.max, formatDuration),
        numberColumn("Unpaired", (span) => span.unmatched, formatCount),
    ];
}

function showSpanTable() {
    const box = html("div", { class: "card scrolls" });
    /** @type {Span[]} */
    let shown = [];
    const mark = () => markRow(box, shown.indexOf(chosenSpan()));
    show("spans", heading("Spans", searchBox("find", "Find a span")), box);
    watch(["find", "sort", "sort-rows"], () => {
        const matches = matchesSearch("find");
        shown = drawSortedTable(box, {
            label: "Spans",
            columns: spanColumns(),
            rows: data.spans.rows.filter((span) => matches(span.name)),
            key: "sort",
            order: "-Total",
        });
        mark();
    });
    watch(["span"], mark);
}

/**
 * The command's lines have a heading of fixed width, after the sentences that they begin with.
 * @param {Span} span
 * @param {string[]} lines
 */
function explanation(span, lines) {
    const sentences = lines.filter((line, index) => index === 0 || line.startsWith("There is no"));
    const text = sentences
        .join(" ")
        .replace(`${span.name}: `, "")
        .replace(/(\d) us\b/g, "$1 µs");
    const findings = lines.slice(sentences.length).flatMap((line) => {
        const title = line.slice(0, EXPLANATION_HEADING_WIDTH).trim();
        const rest = line.slice(EXPLANATION_HEADING_WIDTH).trim();
        const share = /^(\d+)% (in .*)/.exec(rest);
        const finding = share
            ? [meter(Number(share[1]) / 100, `${share[1]}%`), " ", recorded(share[2])]
            : [recorded(rest)];
        return [title !== "" && html("dt", {}, title), html("dd", {}, ...finding)];
    });
    return [
        html("p", { class: "conclusion" }, text[0].toUpperCase() + text.slice(1)),
        findings.length > 0 && html("dl", { class: "findings" }, ...findings),
    ];
}

/**
 * @param {Span} span
 * @param {Detail | undefined} detail
 */
function explanationCard(span, detail) {
    const answer = detail?.explanation
        ? explanation(span, detail.explanation)
        : [
              note("This report has no answer for this span. To get one:"),
              command(["explain", span.name, ...filterWords()]),
          ];
    return card("Why are the slow ones slow?", html("div", { id: "explanation" }, ...answer));
}

/** @param {Span} span */
function slowestCard(span) {
    const instances = instancesOf(span);
    if (instances.length === 0) {
        return card(
            "Slowest instances",
            note("They are left out of this report. To draw the slowest:"),
            command(["explain", span.name, "--slowest", "1", ...filterWords()]),
        );
    }
    /** @type {Column<Instance>[]} */
    const columns = [
        {
            label: "Start",
            isText: true,
            cell: (instance) =>
                link(
                    {
                        view: "instance",
                        span: span.name,
                        instance: instances.indexOf(instance) + 1,
                    },
                    formatClock(instance.start),
                ),
        },
        {
            label: "Duration",
            cell: (instance) =>
                meter(
                    instance.duration / instances[0].duration,
                    figure(instance.duration, formatDuration),
                ),
        },
        { label: "Thread", isText: true, cell: (instance) => recorded(formatTrack(instance)) },
        {
            label: "Arguments",
            isText: true,
            cell: (instance) =>
                recorded([instance.entry, instance.exit && `→ ${instance.exit}`].join(" ").trim()),
        },
    ];
    return card(
        "Slowest instances",
        html("div", { id: "slowest" }, table("Slowest instances", columns, instances)),
    );
}

function showChosenSpan() {
    const span = chosenSpan();
    const detail = detailOf(span);
    const title = heading(recorded(span.name), note(formatCounted(span.count, "instance")));
    if (span.count === 0) {
        show(
            "span",
            title,
            html(
                "div",
                { class: "card" },
                note("No entry of this span has its exit in the trace, so there are no durations."),
            ),
        );
        return;
    }
    if (span.name === OFF_CPU) {
        const about =
            "These are the stretches in which any thread, an idle one too, was off its CPU. The answers and waterfalls of the other spans have those that fell inside them.";
        show("span", title, note(about), latencyCharts(span, detail));
        return;
    }
    show(
        "span",
        title,
        explanationCard(span, detail),
        latencyCharts(span, detail),
        slowestCard(span),
    );
}

function showSpans() {
    if (data.spans.rows.length === 0) {
        show(
            "spans",
            ...(data.records === 0
                ? []
                : [
                      heading("Spans"),
                      html(
                          "div",
                          { class: "card" },
                          note(
                              "This trace has none. A span is an entry with its exit, as WTR_SCOPE or wraptrace record --functions gives them.",
                          ),
                      ),
                  ]),
        );
        return;
    }
    showSpanTable();
    watch(["span"], showChosenSpan);
    watch(["span", "instance"], () => {
        const span = chosenSpan();
        const instances = instancesOf(span);
        const index = instances[Number(stateOf("instance")) - 1]
            ? Number(stateOf("instance")) - 1
            : 0;
        const list = document.getElementById("slowest");
        if (list) {
            markRow(list, index);
        }
        show("instance", ...(instances[index] ? instanceView(span, instances[index], index) : []));
    });
}
