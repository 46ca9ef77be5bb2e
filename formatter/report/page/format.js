// Numbers and times as text.
"use strict";

const NUMBERS = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const ROUGH_NUMBERS = new Intl.NumberFormat("en-US", {
    maximumSignificantDigits: 3,
    notation: "compact",
});

/** @param {number} count */
function formatCount(count) {
    return NUMBERS.format(count);
}

/** @param {number} number */
function formatRoughly(number) {
    return ROUGH_NUMBERS.format(number).replace(/B$/, "G");
}

/**
 * @param {number} count
 * @param {string} noun
 * @param {string} nouns
 */
function formatCounted(count, noun, nouns = `${noun}s`) {
    return `${formatCount(count)} ${count === 1 ? noun : nouns}`;
}

/**
 * Three digits, rounded as the command rounds them.
 * @param {number} nanoseconds
 */
function formatDuration(nanoseconds) {
    let digits = Math.round(nanoseconds);
    let exponent = 0;
    while (digits >= 1000 && exponent < 9) {
        digits = Math.round(nanoseconds / 10 ** ++exponent);
    }
    const decimals = (3 - (exponent % 3)) % 3;
    const unit = ["ns", "µs", "ms", "s"][Math.ceil(exponent / 3)];
    return `${(digits / 10 ** decimals).toFixed(decimals)} ${unit}`;
}

/**
 * For an axis, without zeros at the end.
 * @param {number} nanoseconds
 */
function formatTick(nanoseconds) {
    return nanoseconds === 0
        ? "0"
        : formatDuration(nanoseconds)
              .replace(/(\.\d*?)0* /, "$1 ")
              .replace(". ", " ");
}

/**
 * A duration that may be hours or days.
 * @param {number} seconds
 */
function formatPeriod(seconds) {
    if (seconds < 120) {
        return formatDuration(seconds * 1e9);
    }
    if (seconds < 7200) {
        return `${formatRoughly(seconds / 60)} min`;
    }
    return seconds < 172800
        ? `${formatRoughly(seconds / 3600)} h`
        : `${formatCount(seconds / 86400)} days`;
}

/** @param {number} bytes */
function formatBytes(bytes) {
    const power = Math.max(0, Math.min(4, Math.floor(Math.log10(bytes * 1.0005) / 3)));
    return `${Number((bytes / 1000 ** power).toPrecision(3))} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

/** @param {number} share */
function formatShare(share) {
    if (share > 0 && share < 0.001) {
        return "<0.1%";
    }
    return `${(100 * share).toFixed(share > 0 && share < 0.0995 ? 1 : 0)}%`;
}

/**
 * As the command prints and reads it: 2026-01-05T10:00:00.123456789Z.
 * @param {number} offset nanoseconds after the report's start
 */
function formatTime(offset) {
    const time = BigInt(data.start ?? 0) + BigInt(Math.round(offset));
    const fraction = ((time % 1000000000n) + 1000000000n) % 1000000000n;
    const date = new Date(Number((time - fraction) / 1000000n)).toISOString();
    return `${date.slice(0, -4)}${String(fraction).padStart(9, "0")}Z`;
}

/**
 * The time of day, to the microsecond.
 * @param {number} offset nanoseconds after the report's start
 */
function formatClock(offset) {
    return formatTime(offset).slice(11, 26);
}

/** @param {{thread: string, tid: string, task?: string}} track */
function formatTrack(track) {
    const thread = track.thread ? `${track.thread} (${track.tid})` : track.tid;
    return track.task ? `task ${track.task} on ${thread}` : thread;
}
