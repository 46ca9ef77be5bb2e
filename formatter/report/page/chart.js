// The frame of a chart: a plot that stretches, its axes, and a cursor that the pointer and the arrow
// keys move.
"use strict";

/** @typedef {[position: number, label: string]} Tick at a share of the axis, from left or bottom */

/**
 * @typedef {object} Chart
 * @property {string} label
 * @property {string} kind its class
 * @property {number} columns the plot's width in its own units
 * @property {number} rows its height in those, and the rows that the cursor can be in
 * @property {SVGElement[]} shapes with y going up
 * @property {Tick[]} across
 * @property {Tick[]} up
 * @property {string} caption shown while there is no cursor
 * @property {(column: number, row: number) => string} describe
 * @property {(column: number, row: number) => void} [pick]
 * @property {HTMLElement[]} [marks] laid over the plot
 */

const TIME_COLUMNS = data.records_by_time.length;

/**
 * Round values from `low` to `high`.
 * @param {number} low
 * @param {number} high
 * @param {number} most how many
 * @param {(value: number) => string} format
 * @returns {Tick[]}
 */
function linearTicks(low, high, most, format) {
    const power = 10 ** Math.floor(Math.log10((high - low) / most));
    const step = [1, 2, 5, 10]
        .map((factor) => factor * power)
        .find((size) => size * most >= high - low);
    if (!step || !Number.isFinite(step)) {
        return [];
    }
    return Array.from({ length: most + 1 }, (_, index) => (Math.ceil(low / step) + index) * step)
        .filter((value) => value <= high)
        .map((value) => [(value - low) / (high - low), format(value)]);
}

/** @param {number} most */
function timeTicks(most = 8) {
    return linearTicks(0, data.duration, Math.min(most, data.duration), formatTick);
}

/** @param {number} column */
function timeOfColumn(column) {
    return (data.duration * column) / TIME_COLUMNS;
}

/**
 * The path of a rectangle.
 * @param {number} x
 * @param {number} y
 * @param {number} width
 * @param {number} height
 */
function box(x, y, width, height) {
    return `M${x} ${y}h${width}v${height}h${-width}z`;
}

/**
 * Bars whose heights are shares of a plot of one row.
 * @param {string} kind
 * @param {number[]} heights
 */
function bars(kind, heights) {
    return svg("path", {
        class: kind,
        d: heights
            .map((height, x) => (height > 0 ? box(x + 0.08, 0, 0.84, Math.max(height, 0.02)) : ""))
            .join(""),
    });
}

/**
 * @param {string} side
 * @param {Tick[]} ticks
 */
function axis(side, ticks) {
    const labels = ticks.map(([position, label]) =>
        html("span", { style: `--at:${100 * position}%` }, label),
    );
    return html("div", { class: `axis ${side}`, "aria-hidden": "true" }, ...labels);
}

/**
 * @param {Chart} chart
 * @param {HTMLElement} plot
 * @param {HTMLElement} readout
 */
function addCursor(chart, plot, readout) {
    const cursor = plot.appendChild(html("div", { class: "cursor", hidden: "" }));
    const at = { column: 0, row: 0 };
    /**
     * @param {number} column
     * @param {number} row
     */
    const moveTo = (column, row) => {
        at.column = Math.max(0, Math.min(chart.columns - 1, Math.floor(column)));
        at.row = Math.max(0, Math.min(chart.rows - 1, Math.floor(row)));
        const [width, height] = [100 / chart.columns, 100 / chart.rows];
        cursor.style.cssText = `left:${at.column * width}%;bottom:${at.row * height}%;width:${width}%;height:${height}%`;
        cursor.hidden = false;
        readout.textContent = chart.describe(at.column, at.row);
    };
    const leave = () => {
        cursor.hidden = true;
        readout.textContent = chart.caption;
    };
    /** @param {MouseEvent} event */
    const follow = (event) => {
        const { left, bottom, width, height } = plot.getBoundingClientRect();
        moveTo(
            ((event.clientX - left) / width) * chart.columns,
            ((bottom - event.clientY) / height) * chart.rows,
        );
    };
    plot.addEventListener("pointermove", follow);
    plot.addEventListener("pointerleave", leave);
    plot.addEventListener("blur", leave);
    plot.addEventListener("click", (event) => {
        if (!(/** @type {Element} */ (event.target).closest("a"))) {
            follow(event);
            chart.pick?.(at.column, at.row);
        }
    });
    plot.addEventListener("keydown", (event) => {
        const step = event.shiftKey ? 10 : 1;
        const move = {
            ArrowLeft: [-step, 0],
            ArrowRight: [step, 0],
            ArrowDown: [0, -step],
            ArrowUp: [0, step],
        }[event.key];
        if (move && (move[0] !== 0 || chart.rows > 1)) {
            event.preventDefault();
            moveTo(at.column + move[0], at.row + move[1]);
        } else if (event.key === "Enter" && event.target === plot) {
            chart.pick?.(at.column, at.row);
        }
    });
}

/** @param {Chart} chart */
function drawChart(chart) {
    const upward = svg(
        "g",
        { transform: `translate(0 ${chart.rows}) scale(1 -1)` },
        ...chart.shapes,
    );
    const picture = svg(
        "svg",
        {
            viewBox: `0 0 ${chart.columns} ${chart.rows}`,
            preserveAspectRatio: "none",
            "aria-hidden": "true",
        },
        upward,
    );
    const rules = chart.up.map(([position]) =>
        html("div", { class: "rule", style: `--at:${100 * position}%` }),
    );
    const plot = html(
        "div",
        {
            class: chart.pick ? "plot picks" : "plot",
            tabindex: 0,
            role: "group",
            "aria-label": `${chart.label}. The arrow keys move a cursor.`,
        },
        ...rules,
        picture,
        ...(chart.marks ?? []),
    );
    const readout = html("figcaption", { "aria-live": "polite" }, chart.caption);
    addCursor(chart, plot, readout);
    return html(
        "figure",
        { class: `chart ${chart.kind}` },
        axis("up", chart.up),
        plot,
        axis("across", chart.across),
        readout,
    );
}

/**
 * A place for the command that exports a column of time, and the function that puts it there.
 */
function momentPicker() {
    const place = html("div", { class: "moment" });
    /** @param {number} column */
    const pick = (column) =>
        void fill(place, {}, [
            note(
                `To see the ${formatDuration(timeOfColumn(1))} from ${formatClock(timeOfColumn(column))} in Perfetto:`,
            ),
            perfettoCommand(timeOfColumn(column), timeOfColumn(column + 1)),
        ]);
    return { place, pick };
}
