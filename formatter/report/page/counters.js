// A chart for each counter: its last value in each column of time, and its range there.
"use strict";

const EXACT_NUMBERS = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 15 });
const TICK_NUMBERS = new Intl.NumberFormat("en-US", {
    maximumSignificantDigits: 5,
    notation: "compact",
});

/**
 * A value holds until the next.
 * @param {Counter} counter
 */
function heldValues(counter) {
    /** @type {Counter["columns"][number]} */
    let held = null;
    return counter.columns.map((column) => {
        const values = column ?? held;
        held = values && [values[2], values[2], values[2]];
        return values;
    });
}

/** @param {Counter} counter */
function counterChart(counter) {
    const columns = heldValues(counter);
    const present = columns.filter((column) => column !== null);
    const least = Math.min(...present.map(([min]) => min));
    const most = Math.max(...present.map(([, max]) => max));
    // The axis starts at 0, unless that would flatten the line.
    const low = least > 0 && least > 0.9 * most && least < most ? least : Math.min(0, least);
    const high = most > low ? most : low + 1;
    /** @param {number} value */
    const heightOf = (value) => (value / 2 - low / 2) / (high / 2 - low / 2) || 0;
    const first = columns.length - present.length;
    const range = present.map(([min, max], x) =>
        box(first + x, heightOf(min), 1, heightOf(max) - heightOf(min)),
    );
    const line = present.map(
        ([, , last], x) => `${x === 0 ? `M${first} ` : "V"}${heightOf(last)}h1`,
    );
    const { format } = EXACT_NUMBERS;
    return drawChart({
        label: `${counter.name} ${counter.argument} over time`,
        kind: "counter",
        columns: TIME_COLUMNS,
        rows: 1,
        shapes: [
            svg("path", { class: "range", d: range.join("") }),
            svg("path", { class: "line", d: line.join("") }),
        ],
        across: timeTicks(5),
        up: linearTicks(low, high, 4, (value) => TICK_NUMBERS.format(value).replace(/B$/, "G")),
        caption: `From ${format(least)} to ${format(most)}, and last ${format(present[present.length - 1][2])}`,
        describe: (column) => {
            const [min, max] = columns[column] ?? [];
            const value =
                min === undefined || max === undefined
                    ? "no value yet"
                    : min === max
                      ? format(min)
                      : `${format(min)} to ${format(max)}`;
            return `${formatClock(timeOfColumn(column))}: ${value}`;
        },
    });
}

function showCounters() {
    const counters = data.counters.rows;
    const hasSeveralProcesses = counters.some((counter) => counter.pid !== counters[0].pid);
    const cards = counters.map((counter) =>
        html(
            "div",
            { class: "card" },
            html(
                "h3",
                {},
                recorded(`${counter.name} ${counter.argument}`),
                hasSeveralProcesses && ` in process ${counter.pid}`,
            ),
            counterChart(counter),
        ),
    );
    if (cards.length > 0) {
        show("counters", heading("Counters"), html("div", { class: "cards" }, ...cards));
    }
}
