// Draws the sections, and keeps the page in step with its address.
"use strict";

function showNavigation() {
    const sections = {
        summary: "Summary",
        crash: data.ending.state === "crashed" ? "Crash" : "Hang",
        spans: "Spans",
        flame: "Flame graph",
        counters: "Counters",
        tracepoints: "Tracepoints",
        threads: "Threads",
        "left-out": "Left out",
    };
    const shown = Object.entries(sections).filter(([id]) =>
        document.getElementById(id)?.hasChildNodes(),
    );
    document.querySelector("nav")?.append(...shown.map(([view, title]) => link({ view }, title)));
}

function followTheme() {
    const toggle = /** @type {HTMLElement} */ (document.getElementById("theme"));
    const system = matchMedia("(prefers-color-scheme: dark)");
    const isDark = () => (stateOf("theme") ?? (system.matches ? "dark" : "light")) === "dark";
    const apply = () => {
        document.documentElement.classList.toggle("dark", isDark());
        toggle.setAttribute("aria-pressed", String(isDark()));
    };
    toggle.addEventListener("click", () => adjust({ theme: isDark() ? "light" : "dark" }));
    system.addEventListener("change", apply);
    watch(["theme"], apply);
}

/** Leaves alone a section that has the focus, or whose top is well in sight. */
function goToView() {
    const section = document.getElementById(stateOf("view") ?? "");
    if (
        !section ||
        (section.contains(document.activeElement) && section !== document.activeElement)
    ) {
        return;
    }
    const isChosenFromTable =
        section.id === "span" && document.getElementById("spans")?.contains(document.activeElement);
    const { top } = section.getBoundingClientRect();
    if (!isChosenFromTable) {
        section.scrollIntoView();
        section.focus({ preventScroll: true });
    } else if (top > 0.6 * innerHeight) {
        document.getElementById("spans")?.scrollIntoView();
    }
}

followTheme();
showSummary();
showThreads();
showSpans();
showFlame();
showCounters();
showTracepoints();
showLeftOut();
showNavigation();
goToView();

addEventListener("statechange", (event) => {
    if (/** @type {CustomEvent<Changes>} */ (event).detail.view) {
        goToView();
    }
});
addEventListener("hashchange", () =>
    dispatchEvent(new CustomEvent("statechange", { detail: { view: stateOf("view") } })),
);
addEventListener("keydown", (event) => {
    if (event.key === "/" && !(event.target instanceof HTMLInputElement)) {
        event.preventDefault();
        const boxes = [...document.querySelectorAll("input")];
        (boxes.find((box) => box.getBoundingClientRect().top > 0) ?? boxes.at(-1))?.focus();
    }
});
