// The flame graph, with callers above. The state's `zoom` is an index in the data's frames.
"use strict";

/**
 * @typedef {object} Frame
 * @property {number} id
 * @property {string} name
 * @property {number} weight
 * @property {boolean} isSpan
 * @property {Frame | undefined} parent
 * @property {Map<string, Frame>} children
 */

const NARROWEST_FRAME = 0.001; // of the graph's width

/** Frames of one name under one parent become one, as the copies of recompiled code do. */
function buildFrames() {
    /** @type {Frame[]} */
    const frames = [];
    data.frames.rows.forEach(([parentIndex, name, weight, isSpan], id) => {
        const parent = frames[parentIndex];
        const frame = parent?.children.get(name) ?? {
            id,
            name,
            weight: 0,
            isSpan: isSpan === 1,
            parent,
            children: new Map(),
        };
        frame.weight += weight;
        parent?.children.set(name, frame);
        frames.push(frame);
    });
    return frames;
}

/**
 * From the root to the frame.
 * @param {Frame} frame
 * @returns {Frame[]}
 */
function pathTo(frame) {
    return frame.parent ? [...pathTo(frame.parent), frame] : [frame];
}

/**
 * The weight of the frames that match, without counting any twice.
 * @param {Frame} frame
 * @param {(name: string) => boolean} matches
 * @returns {number}
 */
function matchingWeight(frame, matches) {
    return frame.parent && matches(frame.name)
        ? frame.weight
        : [...frame.children.values()].reduce(
              (sum, child) => sum + matchingWeight(child, matches),
              0,
          );
}

/** @typedef {{frame: Frame, depth: number, left: number, width: number}} Placed */

/**
 * Lays out the zoomed frame with its callers and callees, each row from the left.
 * @param {Frame} zoomed
 */
function layOut(zoomed) {
    /** @type {Placed[]} */
    const placed = pathTo(zoomed).map((frame, depth) => ({ frame, depth, left: 0, width: 1 }));
    for (let index = placed.length - 1; index < placed.length; index++) {
        let { left } = placed[index];
        for (const frame of [...placed[index].frame.children.values()].sort(
            (a, b) => b.weight - a.weight,
        )) {
            const width = frame.weight / zoomed.weight;
            if (width >= NARROWEST_FRAME) {
                placed.push({ frame, depth: placed[index].depth + 1, left, width });
            }
            left += width;
        }
    }
    return placed;
}

/**
 * @param {Tree} tree
 * @param {Frame} frame
 */
function describeFrame(tree, frame) {
    const [root] = pathTo(frame);
    const amount = tree.is_time ? formatDuration(frame.weight) : formatRoughly(frame.weight);
    return [
        recorded(frame.parent ? frame.name : "all"),
        ` ${amount}, ${formatShare(frame.weight / root.weight)}`,
    ];
}

/**
 * @param {Placed[]} placed
 * @param {number} index
 * @param {string} key
 */
function neighbourOf(placed, index, key) {
    const { frame, depth } = placed[index];
    const beside = (/** @type {number} */ at) => (placed[at]?.depth === depth ? at : -1);
    return {
        ArrowUp: placed.findIndex((at) => at.frame === frame.parent),
        ArrowDown: placed.findIndex((at) => at.frame.parent === frame),
        ArrowLeft: beside(index - 1),
        ArrowRight: beside(index + 1),
    }[key];
}

/**
 * @param {Tree} tree
 * @param {Frame} zoomed
 * @param {HTMLElement} readout
 */
function flameGraph(tree, zoomed, readout) {
    const placed = layOut(zoomed);
    const matches = stateOf("search")?.trim() ? matchesSearch("search") : null;
    const boxes = placed.map(({ frame, depth, left, width }) => {
        const hue = frame.isSpan ? spanHue(frame.name) : `--hue:${35 + (hashOf(frame.name) % 55)}`;
        const kind = !frame.parent
            ? "root"
            : !matches
              ? ""
              : matches(frame.name)
                ? "match"
                : "other";
        const style = `--depth:${depth};left:${100 * left}%;width:${100 * width}%;${hue}`;
        return html(
            "div",
            { class: `frame ${kind}`, style },
            width > 0.012 && (frame.parent ? frame.name : "all"),
        );
    });
    const rows = placed[placed.length - 1].depth + 1;
    const graph = html(
        "div",
        {
            class: "flame",
            style: `--rows:${rows}`,
            tabindex: 0,
            role: "application",
            "aria-label": "Flame graph. The arrow keys move, Enter zooms in, and Escape zooms out.",
        },
        ...boxes,
    );
    let current = pathTo(zoomed).length - 1;
    /** @param {number} index */
    const select = (index) => {
        boxes[current].classList.remove("current");
        current = index < 0 ? current : index;
        boxes[current].classList.add("current");
        fill(readout, {}, describeFrame(tree, placed[current].frame));
    };
    /** @param {Frame} frame */
    const zoomTo = (frame) => navigate({ view: "flame", zoom: frame.parent ? frame.id : null });
    /** @param {Event} event */
    const indexAt = (event) => boxes.findIndex((at) => at === event.target);
    graph.addEventListener("pointerover", (event) => select(indexAt(event)));
    graph.addEventListener(
        "click",
        (event) => indexAt(event) >= 0 && zoomTo(placed[indexAt(event)].frame),
    );
    graph.addEventListener("keydown", (event) => {
        const next = neighbourOf(placed, current, event.key);
        if (next !== undefined) {
            event.preventDefault();
            select(next);
            boxes[current].scrollIntoView({ block: "nearest" });
        } else if (event.key === "Enter" || event.key === "Escape") {
            zoomTo(placed[event.key === "Enter" ? current : 0].frame);
        }
    });
    select(current);
    return graph;
}

/** @param {Tree} tree */
function describeTree(tree) {
    if (tree.event === null) {
        return "A frame is as wide as the time in that span.";
    }
    const samples =
        tree.picked < tree.samples
            ? `${formatCount(tree.picked)} of ${formatCounted(tree.samples, "sample")}, picked at random`
            : formatCounted(tree.samples, "sample");
    return `From ${samples}. Functions, in warm colours, lie under the spans that they ran in.`;
}

function showFlame() {
    const frames = buildFrames();
    const trees = data.trees.rows.filter((tree) => frames[tree.root]);
    if (trees.length === 0) {
        return;
    }
    /** @param {Tree} tree */
    const nameOf = (tree) => tree.event ?? "spans";
    const source = chooser(
        "source",
        "From",
        trees.map((tree) => [nameOf(tree), nameOf(tree)]),
        nameOf(trees[0]),
        { zoom: null },
    );
    const found = html("p", { class: "note", id: "found", "aria-live": "polite" });
    const reset = button("Zoom out", () => navigate({ view: "flame", zoom: null }));
    const readout = html("p", { class: "readout", "aria-live": "polite" });
    const box = html("div", { class: "scrolls" });
    const legend = note();
    show(
        "flame",
        heading(
            "Flame graph",
            found,
            reset,
            trees.length > 1 && source.control,
            searchBox("search", "Find a frame"),
        ),
        html("div", { class: "card" }, readout, box, legend),
    );
    watch(["source", "zoom", "search"], () => {
        const tree = trees[source.select.selectedIndex];
        const root = frames[tree.root];
        const wanted = frames[Number(stateOf("zoom") ?? -1)];
        const zoomed = wanted && pathTo(wanted)[0] === root ? wanted : root;
        const hadFocus = box.contains(document.activeElement) || document.activeElement === reset;
        const graph = flameGraph(tree, zoomed, readout);
        box.replaceChildren(graph);
        if (hadFocus) {
            graph.focus({ preventScroll: true });
        }
        reset.hidden = zoomed === root;
        found.textContent = stateOf("search")?.trim()
            ? `${formatShare(matchingWeight(root, matchesSearch("search")) / root.weight)} matches`
            : "";
        legend.textContent = `${describeTree(tree)} Choose a frame to zoom in.`;
    });
}
