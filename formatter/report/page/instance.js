// One instance of a span: its waterfall, where its time went, and what ran beside it.
"use strict";

const LEAST_RUN = 4; // this many of one name in a row share a line, until that is opened

/**
 * The stack as far as the program's own function, with all of it as a tooltip.
 * @param {Place} place
 */
function describePlace({ function: own = "", stack = [] }) {
    const shown = stack.slice(0, stack.indexOf(own) + 1);
    return html("span", { title: stack.join("\n") || null }, recorded(shown.join(" < ") || own));
}

/**
 * @param {Instance} instance
 * @param {Mark} mark
 */
function waterfallBar(instance, mark) {
    /** @param {number} time */
    const shareOf = (time) => 100 * Math.max(0, Math.min(1, time / (instance.duration || 1)));
    const left = shareOf(mark.start);
    return html("span", {
        class: `bar ${mark.kind} ${mark.kind === "wait" ? mark.name : ""}`,
        style: `--left:${left}%;--width:${shareOf(mark.start + mark.duration) - left}%;${spanHue(mark.name)}`,
        title: [mark.name, mark.text, mark.kind === "event" ? "" : formatDuration(mark.duration)]
            .join(" ")
            .trim(),
    });
}

/**
 * One line for marks of the same name.
 * @param {Instance} instance
 * @param {Mark[]} marks
 * @param {Child} count what says how many they are
 */
function waterfallLine(instance, marks, count = null) {
    const [first] = marks;
    const total = marks.reduce((sum, mark) => sum + mark.duration, 0);
    const text = first.kind === "wait" ? describePlace(first) : recorded(first.text);
    const name = first.kind === "wait" ? `off CPU, ${first.name}` : recorded(first.name);
    return html(
        "tr",
        { class: first.kind },
        html(
            "th",
            { scope: "row", style: `--depth:${Math.min(first.depth, 16)}` },
            name,
            count,
            " ",
            html("span", { class: "arguments" }, text, first.kind === "unfinished" && " (no exit)"),
        ),
        html("td", {}, `${first.start < 0 ? "−" : ""}${formatTick(Math.abs(first.start))}`),
        html("td", {}, first.kind !== "event" && figure(total, formatDuration)),
        html("td", { class: "lane" }, ...marks.map((mark) => waterfallBar(instance, mark))),
    );
}

/**
 * @param {Instance} instance
 * @param {Mark[]} marks of the same name
 * @param {number} least how many it takes to share a line
 */
function waterfallLines(instance, marks, least) {
    const singly = () => marks.map((mark) => waterfallLine(instance, [mark]));
    if (marks.length < least) {
        return singly();
    }
    const opener = button(`× ${marks.length}`, () => line.replaceWith(...singly()));
    opener.title = "Show each";
    const line = waterfallLine(instance, marks, opener);
    return [line];
}

/**
 * @param {Mark} a
 * @param {Mark} b
 */
function areAlike(a, b) {
    return a.name === b.name && a.kind === b.kind && a.depth === b.depth;
}

/** @param {Instance} instance */
function ownLines(instance) {
    const marks = [...instance.inside, ...instance.events].sort(
        (a, b) => a.start - b.start || a.depth - b.depth,
    );
    /** @type {Mark[][]} */
    const runs = [];
    marks.forEach((mark, index) => {
        const isLeaf = (marks[index + 1]?.depth ?? 0) <= mark.depth;
        if (index > 0 && isLeaf && areAlike(marks[index - 1], mark)) {
            runs[runs.length - 1].push(mark);
        } else {
            runs.push([mark]);
        }
    });
    return runs.flatMap((run) => waterfallLines(instance, run, LEAST_RUN));
}

/**
 * A group of lines for each other thread or task. The rarest names come first, since the one thread
 * that does something else is the likely cause.
 * @param {Instance} instance
 */
function otherTracks(instance) {
    const tracks = [
        ...Map.groupBy(
            instance.elsewhere,
            (mark) => `${mark.pid} ${mark.task ? `task ${mark.task}` : mark.tid}`,
        ).values(),
    ];
    /** @param {Mark[]} marks */
    const outermostOf = (marks) =>
        marks.reduce((best, mark) => (mark.depth < best.depth ? mark : best)).name;
    const namesakes = Map.groupBy(tracks, outermostOf);
    /** @param {Mark[]} marks */
    const rarity = (marks) => namesakes.get(outermostOf(marks))?.length ?? 0;
    return tracks
        .sort((a, b) => rarity(a) - rarity(b))
        .map((marks) => {
            const kinds = Map.groupBy(marks, (mark) => `${mark.kind} ${mark.depth} ${mark.name}`);
            const process = marks[0].pid !== instance.pid && ` in process ${marks[0].pid}`;
            const title = html(
                "th",
                { scope: "rowgroup", colspan: 4 },
                "Meanwhile, ",
                recorded(formatTrack(marks[0])),
                process,
            );
            return html(
                "tbody",
                { class: "elsewhere" },
                html("tr", { class: "track" }, title),
                ...[...kinds.values()].flatMap((alike) => waterfallLines(instance, alike, 2)),
            );
        });
}

/**
 * @param {Span} span
 * @param {Instance} instance
 */
function waterfall(span, instance) {
    /** @type {Mark} */
    const own = {
        kind: "span",
        name: span.name,
        text: "",
        start: 0,
        duration: instance.duration,
        depth: 0,
    };
    const ticks = axis(
        "across",
        linearTicks(0, instance.duration, Math.min(5, instance.duration), formatTick),
    );
    const head = html(
        "tr",
        {},
        html("th", { scope: "col", class: "text" }, recorded(formatTrack(instance))),
        html("th", { scope: "col" }, "Start"),
        html("th", { scope: "col" }, "Duration"),
        html("td", { class: "lane" }, ticks),
    );
    return html(
        "table",
        { class: "waterfall", "aria-label": "Waterfall" },
        html("thead", {}, head),
        html("tbody", {}, waterfallLine(instance, [own]), ...ownLines(instance)),
        ...otherTracks(instance),
    );
}

/**
 * This counts every span, also those that are too short to draw.
 * @param {Instance} instance
 */
function overlapNote(instance) {
    const shares = instance.overlaps.flatMap(({ span, time }, index) => [
        index > 0 && ", ",
        recorded(span),
        ` ${formatShare(time / instance.duration)}`,
    ]);
    return (
        shares.length > 0 && html("p", { id: "overlaps" }, "Open elsewhere during it: ", ...shares)
    );
}

/** @param {Instance} instance */
function waterfallLimits(instance) {
    const { inside, events, elsewhere } = instance;
    const sentences = [
        instance.all_inside > inside.length &&
            `These are the longest ${inside.length} of ${formatCount(instance.all_inside)} spans and waits inside it.`,
        instance.all_events > events.length &&
            `Of ${formatCount(instance.all_events)} events, these ${events.length} end the longest silences.`,
        elsewhere.length > 0
            ? "Of other threads, it shows only the longest spans and a few events."
            : "Nothing on another thread is long enough to draw.",
    ];
    return note(sentences.filter(Boolean).join(" "));
}

/**
 * @param {Instance} instance
 * @returns {Column<{time: number}>}
 */
function timeColumn(instance) {
    return {
        label: "Time",
        cell: (row) => meter(row.time / instance.duration, figure(row.time, formatDuration)),
    };
}

/** @param {Instance} instance */
function timeTables(instance) {
    /** @type {Column<{span: string}>} */
    const spanColumn = { label: "Span", isText: true, cell: (row) => recorded(row.span) };
    /** @type {Column<Part>} */
    const stateColumn = { label: "State", isText: true, cell: (part) => part.state ?? "" };
    /** @type {Column<Part>[]} */
    const parts = [
        spanColumn,
        ...(instance.parts.some((part) => part.state) ? [stateColumn] : []),
        numberColumn("Calls", (part) => part.count, formatCount),
        timeColumn(instance),
    ];
    /** @type {Column<Part>[]} */
    const places = [
        {
            label: "Function",
            isText: true,
            cell: describePlace,
        },
        stateColumn,
        numberColumn("Stacks", (part) => part.count, formatCount),
        timeColumn(instance),
    ];
    return html(
        "div",
        { class: "cards" },
        instance.parts.length > 0 &&
            card("Where its time went", table("Self time by span", parts, instance.parts)),
        instance.places.length > 0 &&
            card(
                "What samples and stacks show",
                table("Time by function", places, instance.places),
            ),
    );
}

/**
 * @param {Span} span
 * @param {Instance} instance
 * @param {number} index among the slowest
 */
function instanceView(span, instance, index) {
    const margin = Math.ceil(instance.duration / 10);
    /** @type {[string, string][]} */
    const described = [
        ["Entry", instance.entry],
        ["Exit", instance.exit],
        ["Inside", [...instance.outer].reverse().join(" › ")],
    ];
    const lines = described
        .filter(([, text]) => text)
        .flatMap(([label, text]) => [html("dt", {}, label), html("dd", {}, recorded(text))]);
    return [
        heading(
            index === 0 ? "The slowest instance" : `Slowest instance no. ${index + 1}`,
            note(
                recorded(span.name),
                " took ",
                figure(instance.duration, formatDuration),
                `, from ${formatClock(instance.start)}`,
            ),
        ),
        html(
            "div",
            { class: "card" },
            lines.length > 0 && html("dl", { class: "findings" }, ...lines),
            waterfall(span, instance),
            overlapNote(instance),
            waterfallLimits(instance),
        ),
        timeTables(instance),
        card(
            "Export this moment for Perfetto",
            perfettoCommand(instance.start - margin, instance.start + instance.duration + margin),
        ),
    ];
}
