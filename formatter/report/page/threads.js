// What `wraptrace threads` prints. After a crash or a hang it is at the top of the page.
"use strict";

/** @param {string} line */
function threadLine(line) {
    const kind = /^ {2}CRASHED/.test(line)
        ? "crashed"
        : /^(Thread|Process|An unknown)/.test(line)
          ? "title"
          : /^( {2}\S|Ages| {10}at )/.test(line)
            ? "quiet"
            : null;
    return html("span", { class: kind }, `${line}\n`);
}

function threadsView() {
    return html(
        "pre",
        { class: "threads scrolls", tabindex: 0, role: "group", "aria-label": "Threads" },
        ...data.ending_lines.rows.map(threadLine),
    );
}

function verdict() {
    const { state, signal, span, age } = data.ending;
    const thread =
        data.ending.tid === "0"
            ? ["An unknown thread"]
            : ["Thread ", recorded(formatTrack(data.ending))];
    if (state === "crashed") {
        return [
            html("strong", {}, "It crashed. "),
            ...thread,
            ` took ${signal || "a signal"}`,
            ...(span === null ? [] : [" in ", recorded(span)]),
            ".",
        ];
    }
    return [
        html("strong", {}, "It seems to hang. "),
        ...thread,
        " has been in ",
        recorded(span ?? ""),
        ` for ${formatPeriod(age / 1e9)}.`,
    ];
}

/**
 * Threads that have long been idle come before one that hangs.
 * @param {HTMLElement} view
 */
function scrollToBlamed(view) {
    const title = [...view.children].find(
        (line) => /^Thread (\d+)/.exec(line.textContent ?? "")?.[1] === data.ending.tid,
    );
    const distance = title
        ? title.getBoundingClientRect().top - view.getBoundingClientRect().top
        : 0;
    if (distance > view.clientHeight / 4) {
        view.scrollTop = distance - 12;
    }
}

function showThreads() {
    const { state } = data.ending;
    if (state === "crashed" || state === "hung") {
        const view = threadsView();
        show(
            "crash",
            html(
                "div",
                { class: state === "crashed" ? "banner bad" : "banner warning" },
                html("h2", {}, ...verdict()),
                view,
            ),
        );
        scrollToBlamed(view);
    } else if (data.ending_lines.rows.length > 0) {
        show(
            "threads",
            heading("Threads at the end"),
            html("div", { class: "card" }, threadsView()),
        );
    }
}
