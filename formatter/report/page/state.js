// The report's data, and what is shown of it. All of the latter is in the address after the '#', so
// that each view has a link. `view` names the section to go to.
"use strict";

/** @type {Data} */
const data = JSON.parse(document.getElementById("data")?.textContent ?? "");

/** @typedef {Record<string, string | number | null>} Changes null removes a key */

/** @param {string} key */
function stateOf(key) {
    return new URLSearchParams(location.hash.slice(1)).get(key);
}

/** @param {Changes} changes */
function addressWith(changes) {
    const state = new URLSearchParams(location.hash.slice(1));
    for (const [key, value] of Object.entries(changes)) {
        if (value === null || value === "") {
            state.delete(key);
        } else {
            state.set(key, String(value));
        }
    }
    return `#${state}`;
}

/**
 * Makes a step that the browser's Back button undoes.
 * @param {Changes} changes
 */
function navigate(changes) {
    if (addressWith(changes) !== location.hash) {
        history.pushState(null, "", addressWith(changes));
    }
    dispatchEvent(new CustomEvent("statechange", { detail: changes }));
}

/**
 * For typing and sorting, which are no such steps and move nothing into view.
 * @param {Changes} changes
 */
function adjust(changes) {
    history.replaceState(null, "", addressWith(changes));
    dispatchEvent(new CustomEvent("statechange", { detail: {} }));
}

/**
 * Calls `draw` now, and whenever one of the keys has changed.
 * @param {string[]} keys
 * @param {() => void} draw
 */
function watch(keys, draw) {
    /** @type {string | undefined} */
    let drawn;
    const update = () => {
        const current = JSON.stringify(keys.map(stateOf));
        if (current !== drawn) {
            drawn = current;
            draw();
        }
    };
    addEventListener("statechange", update);
    update();
}
