// The commands that take a reader from the report back to the trace.
"use strict";

/** @param {string} word */
function quoted(word) {
    return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/**
 * @param {string} flag
 * @param {string | null} value
 */
function flagWords(flag, value) {
    return value === null ? [] : [flag, value];
}

function filterWords() {
    return [
        ...flagWords("--since", data.since),
        ...flagWords("--until", data.until),
        ...flagWords("--thread", data.thread),
    ];
}

/**
 * A command on the report's inputs, with a button that copies it.
 * @param {string[]} before the verb and its flags
 * @param {string[]} after
 */
function command(before, after = []) {
    const inputs = data.inputs.rows.map((name) =>
        name === "-" ? "TRACE" : name.replace(/^-/, "./-"),
    );
    const words = [
        "wraptrace",
        ...before,
        ...flagWords("--dat", data.dat),
        ...flagWords("--sysroot", data.sysroot),
        ...inputs,
        ...after,
    ];
    const line = words.map(quoted).join(" ");
    const code = html("code", {}, line);
    const copy = button("Copy", async () => {
        getSelection()?.selectAllChildren(code);
        copy.textContent = await Promise.resolve()
            .then(() => navigator.clipboard.writeText(line))
            .then(
                () => "Copied",
                () => "Selected",
            );
    });
    return html("div", { class: "command" }, code, copy);
}

/**
 * @param {number} start nanoseconds after the report's start
 * @param {number} end
 */
function perfettoCommand(start, end) {
    return command(
        ["export", "--to", "perfetto", "--since", formatTime(start), "--until", formatTime(end)],
        ["-o", "moment.pftrace"],
    );
}
