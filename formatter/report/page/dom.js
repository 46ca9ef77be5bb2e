// Builds elements. Strings only ever become text nodes and attribute values, never markup, and the
// page's security policy makes the browser refuse any other way.
"use strict";

/** @typedef {Node | string | null | false} Child */
/** @typedef {Record<string, string | number | null>} Attributes */

/**
 * @template {Element} Made
 * @param {Made} made
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function fill(made, attributes, children) {
    for (const [name, value] of Object.entries(attributes)) {
        if (value !== null) {
            made.setAttribute(name, String(value));
        }
    }
    made.replaceChildren(...children.filter((child) => child !== null && child !== false));
    return made;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function html(tag, attributes = {}, ...children) {
    return fill(document.createElement(tag), attributes, children);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function svg(tag, attributes, ...children) {
    return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * Replaces the contents of a section of the page.
 * @param {string} id
 * @param {Child[]} children
 */
function show(id, ...children) {
    return fill(/** @type {HTMLElement} */ (document.getElementById(id)), {}, children);
}

/**
 * Recorded text, which cannot reorder the words around it.
 * @param {string} text
 */
function recorded(text) {
    return html("bdi", { class: "recorded", dir: "ltr" }, text);
}

/** @param {Child[]} children */
function note(...children) {
    return html("p", { class: "note" }, ...children);
}

/**
 * A rounded figure that keeps its exact value.
 * @param {number | null} value
 * @param {(value: number) => string} format
 */
function figure(value, format) {
    return value === null ? "–" : html("data", { value }, format(value));
}

/**
 * @param {Changes} changes
 * @param {Child[]} children
 */
function link(changes, ...children) {
    const anchor = html("a", { href: addressWith(changes) }, ...children);
    for (const type of ["focus", "pointerenter"]) {
        anchor.addEventListener(type, () => anchor.setAttribute("href", addressWith(changes)));
    }
    anchor.addEventListener("click", (event) => {
        if (!event.ctrlKey && !event.metaKey && !event.shiftKey) {
            event.preventDefault();
            navigate(changes);
        }
    });
    return anchor;
}

/**
 * @param {string} label
 * @param {() => void} act
 */
function button(label, act) {
    const made = html("button", { type: "button" }, label);
    made.addEventListener("click", act);
    return made;
}

/**
 * @param {string} key of the state
 * @param {string} label
 */
function searchBox(key, label) {
    const box = html("input", {
        type: "search",
        name: key,
        placeholder: label,
        "aria-label": label,
        spellcheck: "false",
    });
    box.addEventListener("input", () => adjust({ [key]: box.value }));
    watch([key], () => (box.value = stateOf(key) ?? ""));
    return box;
}

/**
 * @param {string} key of the state
 */
function matchesSearch(key) {
    const wanted = (stateOf(key) ?? "").trim().toLowerCase();
    return (/** @type {string} */ name) => name.toLowerCase().includes(wanted);
}

/**
 * @param {string} key of the state
 * @param {string} label
 * @param {[value: string, text: string][]} choices
 * @param {string} usual the value while the state has no other
 * @param {Changes} also what else a choice changes
 */
function chooser(key, label, choices, usual, also = {}) {
    const select = html(
        "select",
        { name: key },
        ...choices.map(([value, text]) => html("option", { value }, text)),
    );
    select.addEventListener("change", () => adjust({ ...also, [key]: select.value }));
    watch(
        [key],
        () => (select.value = choices.find(([value]) => value === stateOf(key))?.[0] ?? usual),
    );
    return { select, control: html("label", {}, label, select) };
}

/**
 * @param {Child} title
 * @param {Child[]} controls
 */
function heading(title, ...controls) {
    return html("div", { class: "heading" }, html("h2", {}, title), ...controls);
}

/**
 * @param {string} title
 * @param {Child[]} children
 */
function card(title, ...children) {
    return html("div", { class: "card" }, html("h3", {}, title), ...children);
}

/** @param {[label: string, value: Child, remark?: Child][]} items */
function facts(items) {
    const described = items.map(([label, value, remark]) =>
        html(
            "div",
            {},
            html("dt", {}, label),
            html("dd", { class: "value" }, value),
            !!remark && html("dd", { class: "note" }, remark),
        ),
    );
    return html("dl", { class: "facts" }, ...described);
}

/**
 * @param {number} share
 * @param {Child} text
 */
function meter(share, text) {
    return html(
        "span",
        { class: "metered" },
        text,
        html("span", { class: "meter", style: `--share:${100 * Math.min(1, share || 0)}%` }),
    );
}

/**
 * A name has the same one in every view.
 * @param {string} name
 */
function hashOf(name) {
    return (
        [...name].reduce(
            (hash, character) => Math.imul(hash ^ character.charCodeAt(0), 16777619) >>> 0,
            2166136261,
        ) >>> 8
    );
}

/** @param {string} name */
function spanHue(name) {
    return `--hue:${165 + (hashOf(name) % 120)}`;
}
