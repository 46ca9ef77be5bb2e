// The top of the page: what was traced, for how long, and what was lost.
"use strict";

const NAMES_IN_TITLE = 3;

/**
 * @param {string[]} names
 * @param {number} more how many others there are
 */
function someNames(names, more) {
    const rest = Math.max(0, names.length - NAMES_IN_TITLE) + more;
    return (
        names.slice(0, NAMES_IN_TITLE).join(", ") +
        (rest > 0 ? ` and ${formatCount(rest)} more` : "")
    );
}

function reportTitle() {
    const programs = [
        ...new Set(data.processes.rows.map((process) => process.name).filter(Boolean)),
    ];
    const files = data.inputs.rows.map((path) =>
        path === "-" ? "standard input" : path.replace(/.*\/(?=.)/, ""),
    );
    return programs.length > 0 ? someNames(programs, 0) : someNames(files, data.inputs.left_out);
}

function describeInputs() {
    const pids = [...new Set(data.processes.rows.map((process) => String(process.pid)))].filter(
        (pid) => pid !== "0",
    );
    return note(
        recorded(someNames(data.inputs.rows, data.inputs.left_out)),
        pids.length > 0 &&
            ` · ${pids.length > 1 ? "pids" : "pid"} ${someNames(pids, data.processes.left_out)}`,
        data.start !== null && ` · from ${formatTime(0).slice(0, 23).replace("T", " ")} UTC`,
        filterWords().length > 0 && " · only ",
        filterWords().length > 0 && recorded(filterWords().map(quoted).join(" ")),
    );
}

/** @returns {[label: string, value: Child, remark: Child]} */
function lossFact() {
    const buffers = data.lost_buffers > 0 && formatCounted(data.lost_buffers, "buffer");
    if (data.lost === 0) {
        return buffers
            ? [
                  "Lost",
                  html("span", { class: "warning" }, buffers),
                  "of records, which were not counted",
              ]
            : ["Lost", figure(0, formatCount), data.damaged ? "beyond what is damaged" : "records"];
    }
    const share = `${formatShare(data.lost / (data.lost + data.records))} of the records`;
    return [
        "Lost",
        html("span", { class: "warning" }, figure(data.lost, formatCount)),
        buffers ? `${share}, and ${buffers}` : share,
    ];
}

function summaryFacts() {
    const spans = data.spans.rows.length + data.spans.left_out;
    const instances = data.spans.rows.reduce((sum, span) => sum + span.count, 0);
    const rate =
        data.duration > 0
            ? `${formatRoughly((data.records * 1e9) / data.duration)} a second, `
            : "";
    return facts([
        [
            "Duration",
            figure(data.duration, (value) => formatPeriod(value / 1e9)),
            data.start !== null && `until ${formatClock(data.duration).slice(0, 12)}`,
        ],
        ["Records", figure(data.records, formatCount), `${rate}${formatBytes(data.bytes)}`],
        [
            "Spans",
            figure(spans, formatCount),
            `with ${data.spans.left_out > 0 ? "over " : ""}${formatCounted(instances, "instance")}`,
        ],
        lossFact(),
    ]);
}

function activityChart() {
    const most = Math.max(...data.records_by_time);
    const perSecond = 1e9 / timeOfColumn(1);
    const losses = data.lost_by_time.map((lost, x) => (lost > 0 ? box(x, 0, 1, 1) : "")).join("");
    const { place, pick } = momentPicker();
    const chart = drawChart({
        label: "Records over time",
        kind: "activity",
        columns: TIME_COLUMNS,
        rows: 1,
        shapes: [
            svg("path", { class: "loss", d: losses }),
            bars(
                "bar",
                data.records_by_time.map((count) => count / most),
            ),
        ],
        across: timeTicks(),
        up: linearTicks(0, most * perSecond, 3, formatRoughly),
        caption: `Records per second${losses ? ", with losses in red" : ""}. Choose a moment to export it.`,
        describe: (column) =>
            `${formatClock(timeOfColumn(column))}: ${formatCounted(data.records_by_time[column], "record")} in ${formatDuration(timeOfColumn(1))}` +
            (data.lost_by_time[column] > 0
                ? `, and ${formatCount(data.lost_by_time[column])} lost`
                : ""),
        pick,
    });
    return html("div", {}, chart, place);
}

function lossTable() {
    /** @type {Column<Loss>[]} */
    const columns = [
        {
            label: "Thread",
            isText: true,
            cell: (loss) =>
                recorded(loss.tid === "0" ? loss.thread || "no thread" : formatTrack(loss)),
        },
        numberColumn("Kept", (loss) => loss.records, formatCount),
        numberColumn("Lost", (loss) => loss.lost, formatCount),
        ...(data.lost_buffers > 0
            ? [
                  numberColumn(
                      "Lost buffers",
                      (/** @type {Loss} */ loss) => loss.lost_buffers,
                      formatCount,
                  ),
              ]
            : []),
    ];
    return html(
        "details",
        {},
        html("summary", {}, "Losses by thread"),
        note(
            "A ring overwrites its oldest records, so a snap begins with a loss. Later ones mean that an output did not keep up.",
        ),
        html("div", { class: "scrolls" }, table("Losses", columns, data.losses.rows)),
    );
}

function messageList() {
    return html(
        "div",
        { class: data.damaged ? "banner bad" : "banner" },
        html(
            "strong",
            {},
            data.damaged
                ? "The input is damaged. This is what could be read."
                : "Notes on the input",
        ),
        html(
            "ul",
            { class: "scrolls" },
            ...data.messages.rows.map((message) => html("li", {}, recorded(message))),
        ),
    );
}

function showSummary() {
    document.title = `${reportTitle()} · wraptrace report`;
    show(
        "summary",
        html("h1", {}, html("bdi", {}, reportTitle())),
        describeInputs(),
        (data.damaged || data.messages.rows.length > 0) && messageList(),
        html(
            "div",
            { class: "card overview" },
            summaryFacts(),
            data.duration > 0 && activityChart(),
            data.losses.rows.length > 0 && lossTable(),
        ),
        data.records === 0 &&
            html(
                "div",
                { class: "banner" },
                html("strong", {}, "There are no records."),
                filterWords().length > 0
                    ? note("None passes the filters that this report was made with.")
                    : note(
                          "No tracepoint that was switched on was hit. This lists those that the program has:",
                      ),
                filterWords().length === 0 && command(["list"]),
            ),
    );
}
