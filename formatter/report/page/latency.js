// A span's heat map and histogram. Both have rows of durations that grow by a constant factor.
"use strict";

const SHADES = 6;

/**
 * Where a duration lies among the rows, from 0 to 1.
 * @param {number[]} edges
 * @param {number} duration
 */
function positionAmong(edges, duration) {
    const above = edges.findIndex((edge) => edge > duration);
    if (above <= 0) {
        return above === 0 ? 0 : 1;
    }
    return (
        (above - 1 + (duration - edges[above - 1]) / (edges[above] - edges[above - 1])) /
        (edges.length - 1)
    );
}

/**
 * @param {number[]} edges
 * @param {number} most
 * @returns {Tick[]}
 */
function durationTicks(edges, most) {
    const [low, high] = [edges[0], edges[edges.length - 1]];
    const powers = Array.from({ length: 20 }, (_, exponent) => 10 ** exponent);
    const sets = [[1, 1.5, 2, 3, 5, 7], [1, 2, 5], [1, 3], [1]].map((factors) =>
        powers.flatMap((power) => factors.map((factor) => factor * power)),
    );
    sets.push(...[2, 3].map((stride) => powers.filter((_, exponent) => exponent % stride === 0)));
    const values =
        sets
            .map((set) =>
                set.filter((value) => Number.isInteger(value) && value >= low && value <= high),
            )
            .find((set) => set.length <= most) ?? [];
    return (values.length >= 2 ? values : [low, high]).map((value) => [
        positionAmong(edges, value),
        formatTick(value),
    ]);
}

/**
 * The counts by row and column.
 * @param {Detail} detail
 */
function heatGrid(detail) {
    const grid = detail.edges.slice(1).map(() => Array.from({ length: TIME_COLUMNS }, () => 0));
    for (let index = 0, cell = -1; index < detail.cells.length; index += 2) {
        cell += detail.cells[index] + 1;
        grid[Math.floor(cell / TIME_COLUMNS)][cell % TIME_COLUMNS] = detail.cells[index + 1];
    }
    return grid;
}

/**
 * @param {number[]} edges
 * @param {number} row
 */
function rangeOfRow(edges, row) {
    return `${formatDuration(edges[row])} to ${formatDuration(edges[row + 1])}`;
}

/**
 * @param {Span} span
 * @param {number[]} edges
 */
function slowestMarks(span, edges) {
    return instancesOf(span).map((instance, index) => {
        const column = Math.max(
            0,
            Math.min(TIME_COLUMNS - 1, Math.floor(instance.start / (timeOfColumn(1) || 1))),
        );
        const style = `left:${(100 * (column + 0.5)) / TIME_COLUMNS}%;bottom:${100 * positionAmong(edges, instance.duration)}%`;
        const label = `${formatDuration(instance.duration)} at ${formatClock(instance.start)}`;
        return fill(
            link({ view: "instance", span: span.name, instance: index + 1 }),
            { class: "mark", style, title: label, "aria-label": label, tabindex: -1 },
            [],
        );
    });
}

/**
 * A shade stands for a range of the count's logarithm, so that a single slow instance shows.
 * @param {Span} span
 * @param {number[]} edges
 * @param {number[][]} grid
 */
function heatMap(span, edges, grid) {
    const most = Math.max(2, ...grid.map((row) => Math.max(...row)));
    const paths = Array.from({ length: SHADES }, () => "");
    grid.forEach((counts, row) =>
        counts.forEach((count, column) => {
            if (count > 0) {
                paths[Math.round(((SHADES - 1) * Math.log(count)) / Math.log(most))] += box(
                    column,
                    row,
                    1,
                    1,
                );
            }
        }),
    );
    const { place, pick } = momentPicker();
    const chart = drawChart({
        label: "Heat map of latency over time",
        kind: "heat-map",
        columns: TIME_COLUMNS,
        rows: grid.length,
        shapes: paths.map((d, shade) =>
            svg("path", { d, class: "heat", style: `--shade:${(100 * shade) / (SHADES - 1)}%` }),
        ),
        across: timeTicks(6),
        up: durationTicks(edges, 7),
        caption:
            "The stronger a cell, the more instances began then and took that long. Rings mark the slowest.",
        describe: (column, row) =>
            `${formatClock(timeOfColumn(column))}: ${formatCount(grid[row][column])} took ${rangeOfRow(edges, row)}`,
        pick,
        marks: slowestMarks(span, edges),
    });
    return card("Latency over time", chart, place);
}

/**
 * @param {Span} span
 * @param {number[]} edges
 * @param {number[]} counts
 */
function histogram(span, edges, counts) {
    const most = Math.max(...counts);
    /** @param {number} count */
    const heightOf = (count) => Math.log(1 + count) / Math.log(1 + most);
    const powers = Array.from({ length: 20 }, (_, exponent) => 10 ** exponent).filter(
        (count) => count <= most,
    );
    const percentiles = Object.entries({ p50: span.p50, p99: span.p99 }).map(([name, duration]) =>
        html(
            "div",
            {
                class: `percentile ${name}`,
                style: `left:${100 * positionAmong(edges, duration ?? 0)}%`,
            },
            html("span", { class: "name" }, name),
        ),
    );
    const chart = drawChart({
        label: "Histogram of latency",
        kind: "histogram",
        columns: counts.length,
        rows: 1,
        shapes: [bars("bar", counts.map(heightOf))],
        across: durationTicks(edges, 4),
        up: powers.map((count) => [heightOf(count), formatRoughly(count)]),
        caption: "Instances by duration, on log scales.",
        describe: (row) =>
            `${formatCount(counts[row])} (${formatShare(counts[row] / span.count)}) took ${rangeOfRow(edges, row)}`,
        marks: percentiles,
    });
    return card("Histogram", chart);
}

/**
 * @param {Span} span
 * @param {Detail | undefined} detail
 */
function latencyCharts(span, detail) {
    if (!detail) {
        const edges = [0, ...span.octaves].map((_, index) =>
            Math.floor(2 ** (span.first_octave + index - 1)),
        );
        const missing = card(
            "Latency over time",
            note("Only the spans with the most time have a heat map in this report."),
        );
        return html("div", { class: "latency" }, missing, histogram(span, edges, span.octaves));
    }
    const grid = heatGrid(detail);
    const counts = grid.map((row) => row.reduce((sum, count) => sum + count));
    return html(
        "div",
        { class: "latency" },
        heatMap(span, detail.edges, grid),
        histogram(span, detail.edges, counts),
    );
}
