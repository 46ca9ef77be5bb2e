// Tables that sort by any column. Tab stops once in the rows, and the arrow keys move among them.
"use strict";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} label
 * @property {(row: Row) => Child} cell
 * @property {(row: Row) => string | number | null} [key] to sort by
 * @property {boolean} [isText]
 */

const ROWS_AT_FIRST = 200;

/**
 * @template Row
 * @param {string} label
 * @param {(row: Row) => number | null} key
 * @param {(value: number) => string} format
 * @returns {Column<Row>}
 */
function numberColumn(label, key, format) {
    return { label, key, cell: (row) => figure(key(row), format) };
}

/** @param {KeyboardEvent} event */
function moveAmongRows(event) {
    const row = /** @type {Element} */ (event.target).closest("tr");
    const next = {
        ArrowDown: row?.nextElementSibling,
        ArrowUp: row?.previousElementSibling,
        Home: row?.parentElement?.firstElementChild,
        End: row?.parentElement?.lastElementChild,
    }[event.key];
    if (next?.querySelector("a")) {
        event.preventDefault();
        next.querySelector("a")?.focus();
    }
}

/**
 * Makes the row at that index the current one, and the one that Tab reaches.
 * @param {Element} box
 * @param {number} index or -1
 */
function markRow(box, index) {
    box.querySelectorAll("tbody tr").forEach((row, at) => {
        row.classList.toggle("current", at === index);
        row.querySelector("a")?.setAttribute("aria-current", String(at === index));
        row.querySelector("a")?.setAttribute("tabindex", at === Math.max(index, 0) ? "0" : "-1");
    });
}

/**
 * A click anywhere in a row follows the row's link.
 * @template Row
 * @param {string} label
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 */
function table(label, columns, rows) {
    /** @param {Column<Row>} column */
    const classOf = (column) => (column.isText ? "text" : null);
    const body = html(
        "tbody",
        {},
        ...rows.map((row) =>
            html(
                "tr",
                {},
                ...columns.map((column) =>
                    html("td", { class: classOf(column) }, column.cell(row)),
                ),
            ),
        ),
    );
    body.addEventListener("keydown", moveAmongRows);
    body.addEventListener("click", (event) => {
        const target = /** @type {Element} */ (event.target);
        if (!target.closest("a") && getSelection()?.isCollapsed) {
            target.closest("tr")?.querySelector("a")?.click();
        }
    });
    const head = html(
        "tr",
        {},
        ...columns.map((column) =>
            html("th", { scope: "col", class: classOf(column) }, column.label),
        ),
    );
    return html("table", { "aria-label": label }, html("thead", {}, head), body);
}

/**
 * The state's value is a column's label, with a '-' before it for descending order.
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 * @param {string} order
 */
function sortRows(columns, rows, order) {
    const key =
        columns.find((column) => column.label === order.replace(/^-/, ""))?.key ?? (() => 0);
    const sign = order.startsWith("-") ? -1 : 1;
    return [...rows].sort((first, second) => {
        const [a, b] = [key(first) ?? -1, key(second) ?? -1];
        return sign * (Number(a > b) - Number(a < b));
    });
}

/**
 * Draws the table into `box`, and returns the rows that it shows.
 * @template Row
 * @param {HTMLElement} box
 * @param {{label: string, columns: Column<Row>[], rows: Row[], key: string, order: string}} what
 *     with the key of the state that has the order, and the order while there is none
 */
function drawSortedTable(box, what) {
    const order = stateOf(what.key) ?? what.order;
    const showsAll = stateOf(`${what.key}-rows`) === "all";
    const rows = sortRows(what.columns, what.rows, order).slice(
        0,
        showsAll ? undefined : ROWS_AT_FIRST,
    );
    const drawn = table(what.label, what.columns, rows);
    const focused = [...box.querySelectorAll("th button")].findIndex(
        (at) => at === document.activeElement,
    );
    drawn.querySelectorAll("th").forEach((cell, index) => {
        const { label, isText } = what.columns[index];
        const [first, second] = isText ? [label, `-${label}`] : [`-${label}`, label];
        const direction = { [label]: "ascending", [`-${label}`]: "descending" }[order] ?? null;
        fill(cell, { "aria-sort": direction }, [
            button(label, () => adjust({ [what.key]: order === first ? second : first })),
        ]);
    });
    const rest =
        rows.length < what.rows.length &&
        button(`Show all ${formatCount(what.rows.length)}`, () =>
            adjust({ [`${what.key}-rows`]: "all" }),
        );
    fill(box, {}, [drawn, rest, rows.length === 0 && note("No name matches.")]);
    drawn.querySelectorAll("th")[focused]?.querySelector("button")?.focus();
    return rows;
}
