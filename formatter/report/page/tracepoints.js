// The busiest tracepoints, and how much history a ring holds at their rates. A trace does not say
// how large its rings were, so the reader chooses.
"use strict";

const RING_SIZES = ["64k", "256k", "1m", "4m", "16m", "64m", "256m"];
const DEFAULT_RING_SIZE = "1m";

/** @param {string} size as ring= takes it */
function bytesOfRing(size) {
    return parseInt(size) * (size.endsWith("k") ? 2 ** 10 : 2 ** 20);
}

/**
 * @param {number} size of a ring
 * @param {number} rate in bytes per second
 */
function secondsHeld(size, rate) {
    return rate > 0 ? size / rate : null;
}

/**
 * @param {number} size of a ring
 * @returns {Column<Tracepoint>[]}
 */
function tracepointColumns(size) {
    return [
        {
            label: "Tracepoint",
            isText: true,
            key: (row) => row.name,
            cell: (row) => recorded(row.name),
        },
        { label: "Kind", isText: true, key: (row) => row.kind, cell: (row) => row.kind },
        numberColumn("Records", (row) => row.count, formatCount),
        numberColumn(
            "Per second",
            (row) => (data.duration > 0 ? (row.count * 1e9) / data.duration : null),
            formatRoughly,
        ),
        {
            label: "Bytes",
            key: (row) => row.bytes,
            cell: (row) => meter(row.bytes / data.bytes, figure(row.bytes, formatBytes)),
        },
        numberColumn(
            "Alone fills a ring in",
            (row) => secondsHeld(size, row.ring_rate),
            formatPeriod,
        ),
    ];
}

/**
 * @param {number} size of a ring
 * @returns {Column<Ring>[]}
 */
function ringColumns(size) {
    /** @param {Ring} ring */
    const largestOf = (ring) => {
        const row = data.tracepoints.rows[ring.largest];
        return row && ring.largest_share > 0 ? `${row.name} ${row.kind}` : "";
    };
    return [
        {
            label: "Thread",
            isText: true,
            key: formatTrack,
            cell: (ring) => recorded(formatTrack(ring)),
        },
        {
            label: "Most of its bytes",
            isText: true,
            key: largestOf,
            cell: (ring) =>
                largestOf(ring) &&
                html("span", {}, recorded(largestOf(ring)), `, ${formatShare(ring.largest_share)}`),
        },
        numberColumn(
            "Writes",
            (ring) => ring.rate || null,
            (rate) => `${formatBytes(rate)}/s`,
        ),
        numberColumn("Its ring holds", (ring) => secondsHeld(size, ring.rate), formatPeriod),
    ];
}

/** @param {string} size as ring= takes it */
function historySentence(size) {
    const [busiest] = data.rings.rows;
    const seconds = secondsHeld(bytesOfRing(size), busiest?.rate);
    if (seconds === null) {
        return ["The trace is too short to have rates."];
    }
    return [
        "With ",
        recorded(`ring=${size}`),
        ", a snap would reach back ",
        html("strong", {}, figure(seconds, formatPeriod)),
        " on the busiest thread, ",
        recorded(formatTrack(busiest)),
        ".",
    ];
}

function showTracepoints() {
    if (data.tracepoints.rows.length === 0) {
        return;
    }
    const ring = chooser(
        "ring",
        "Ring size",
        RING_SIZES.map((size) => [
            size,
            size === DEFAULT_RING_SIZE ? `${size}, the default` : size,
        ]),
        DEFAULT_RING_SIZE,
    );
    const sentence = html("p", { class: "conclusion", id: "history" });
    const [tracepoints, rings] = [
        html("div", { class: "card scrolls" }),
        html("div", { class: "scrolls" }),
    ];
    show(
        "tracepoints",
        heading("Busiest tracepoints", ring.control),
        tracepoints,
        card("History in the rings", sentence, rings),
    );
    watch(["ring", "busiest", "rings", "rings-rows"], () => {
        const size = bytesOfRing(ring.select.value);
        fill(sentence, {}, historySentence(ring.select.value));
        drawSortedTable(tracepoints, {
            label: "Tracepoints",
            columns: tracepointColumns(size),
            rows: data.tracepoints.rows,
            key: "busiest",
            order: "-Records",
        });
        if (data.rings.rows.length > 0) {
            drawSortedTable(rings, {
                label: "Rings",
                columns: ringColumns(size),
                rows: data.rings.rows,
                key: "rings",
                order: "-Writes",
            });
        }
    });
}
