// `node page.mjs CHECK` makes one check of report.html, which page_test.c has made of t.wtr.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import {
    address,
    focusedText,
    reopen,
    rowsOf,
    run,
    runJson,
    textOf,
    withPage,
} from "./browser.mjs";

const spanNames = async (page) => (await rowsOf(page, "Spans")).map(([name]) => name);
const chooseSpan = (page, name) => page.locator("#spans").getByText(name, { exact: true }).click();
const frameNames = (page, kind = "") => page.locator(`.frame${kind}`).allTextContents();
const words = (text) => text.replaceAll("µs", "us").replace(/\s+/g, " ").trim().toLowerCase();

async function press(page, ...keys) {
    for (const key of keys) {
        await page.keyboard.press(key);
    }
}

/** What a chart says of each column, as the keyboard's cursor goes over it. */
function readouts(page, chart, count) {
    return page
        .locator(`${chart} .plot`)
        .first()
        .evaluate(
            (plot, columns) =>
                Array.from({ length: columns }, (_, column) => {
                    plot.dispatchEvent(
                        new KeyboardEvent("keydown", {
                            key: column === 0 ? "ArrowLeft" : "ArrowRight",
                        }),
                    );
                    return plot.parentElement.querySelector("figcaption").textContent;
                }),
            count,
        );
}

async function figures(page) {
    const flags = process.argv[3] ?? "";
    const stats = runJson(`wraptrace stats --json ${flags} t.wtr`);
    const facts = await page
        .locator(".facts data")
        .evaluateAll((all) => all.map((at) => Number(at.value)));
    assert.deepEqual(facts, [stats.duration_ns, stats.records, stats.spans.length, stats.lost]);
    assert.deepEqual(
        await rowsOf(page, "Spans"),
        stats.spans.map((span) => [
            span.tracepoint,
            span.count,
            span.total_ns,
            span.self_ns,
            span.p50_ns ?? "–",
            span.p99_ns ?? "–",
            span.max_ns ?? "–",
            span.unmatched_entries + span.unmatched_exits,
        ]),
    );
    assert.deepEqual(
        (await rowsOf(page, "Tracepoints")).map(([name, kind, count, , bytes]) => [
            name,
            kind,
            count,
            bytes,
        ]),
        stats.tracepoints.map((row) => [row.tracepoint, row.kind, row.count, row.bytes]),
    );
    const printed = words(run(`wraptrace stats ${flags} t.wtr`));
    assert.ok(stats.spans.length >= 3);
    for (const span of stats.spans.filter(
        (row) => row.count > 0 && row.tracepoint !== "perf.off_cpu",
    )) {
        await chooseSpan(page, span.tracepoint);
        const cells = await page.locator("#spans tr.current td").allTextContents();
        assert.ok(printed.includes(words(cells.slice(2, 7).join(" "))), cells.join());
        const rows = Number(
            (await page.locator(".heat-map svg").getAttribute("viewBox")).split(" ")[3],
        );
        const counts = (await readouts(page, ".histogram", rows)).map((text) =>
            parseInt(text.replaceAll(",", "")),
        );
        assert.equal(
            counts.reduce((sum, count) => sum + count),
            span.count,
        );
        const slowest = run(
            `wraptrace spans --json --slowest 10 --select ${span.tracepoint} ${flags} t.wtr`,
        )
            .trim()
            .split("\n");
        assert.deepEqual(
            (await rowsOf(page, "Slowest instances")).map((row) => row[1]),
            slowest.map((line) => JSON.parse(line).duration_ns).sort((a, b) => b - a),
        );
        const answer = run(`wraptrace explain ${span.tracepoint} ${flags} t.wtr`).split("\n\n")[0];
        assert.equal(
            words(`${span.tracepoint}: ${await textOf(page, "#explanation")}`),
            words(answer),
        );
    }
}

async function clicks(page) {
    assert.deepEqual(await spanNames(page), [
        "app.request",
        "db.query",
        "store.save",
        "perf.off_cpu",
        "app.parse",
    ]);
    await page.locator("#spans").getByRole("button", { name: "Count" }).click();
    assert.deepEqual(await spanNames(page), [
        "app.parse",
        "app.request",
        "db.query",
        "store.save",
        "perf.off_cpu",
    ]);
    await page.locator("#spans").getByRole("button", { name: "Count" }).click();
    await page.getByLabel("Find a span").fill("E.");
    assert.deepEqual(await spanNames(page), ["store.save"]);
    await page.getByLabel("Find a span").fill("nothing");
    assert.match(await textOf(page, "#spans"), /No name matches/);
    await page.getByLabel("Find a span").fill("r");
    await page.locator("#spans tbody tr", { hasText: "db.query" }).locator("td").nth(4).click();
    assert.equal(await textOf(page, "#span h2"), "db.query");
    await page.locator("#slowest a").nth(1).click();
    const state = async () => [await spanNames(page), await textOf(page, "#instance .heading")];
    const chosen = await state();
    assert.match(chosen[1], /no. 2 db.query took 5.00 µs/);
    await page.goBack();
    assert.match(
        await textOf(page, "#instance .heading"),
        /^The slowest instance db.query took 9.00 ms/,
    );
    await page.goForward();
    await reopen(page);
    assert.deepEqual(await state(), chosen);
    assert.ok((await page.locator("#instance").boundingBox()).y < 100);
    await page.goto(
        `${address}#view=nowhere&span=gone&instance=99&sort=none&zoom=1e9&ring=3&source=x`,
    );
    assert.match(await textOf(page, "#instance .heading"), /^The slowest instance app.request/);
}

async function heatMap(page) {
    const plot = page.locator(".heat-map .plot");
    const { width, height } = await plot.boundingBox();
    await plot.hover({ position: { x: width / 400, y: height - 2 } });
    assert.match(
        await textOf(page, ".heat-map figcaption"),
        /^00:00:00.000000: 1 took 8.19 µs to 10.2 µs/,
    );
    await plot.hover({ position: { x: width / 2, y: height / 2 } });
    assert.match(await textOf(page, ".heat-map figcaption"), /: 0 took /);
    await plot.click({ position: { x: width / 400, y: height / 2 } });
    run(await textOf(page, "#span .moment code"));
    assert.ok(readFileSync("moment.pftrace").includes("app.request"));
    assert.ok(!readFileSync("moment.pftrace").includes("store.save"));
    await chooseSpan(page, "db.query");
    await page.locator(".heat-map .mark").first().click();
    assert.match(await textOf(page, "#instance .heading"), /db.query took 9.00 ms/);
    assert.match(page.url(), /instance=1/);
}

async function waterfall(page) {
    assert.deepEqual(
        (await rowsOf(page, "Waterfall")).map((row) => row.slice(0, 3)),
        [
            ["app.request", "0", 10_000_000],
            ["app.parse× 5 task=0 -> task=0", "100 µs", 50_000],
            ["db.query task=0 -> task=0", "500 µs", 9_000_000],
            ["off CPU, blocked", "1 ms", 8_000_000],
            ["db.retry task=0", "9.2 ms", ""],
            ["Meanwhile, t2 (102)"],
            ["store.save task=0 -> task=0", "−1 ms", 9_000_000],
        ],
    );
    const lane = await page.locator(".waterfall td.lane").nth(1).boundingBox();
    const wait = await page.locator(".bar.blocked").boundingBox();
    assert.deepEqual(
        [(wait.x - lane.x) / lane.width, wait.width / lane.width].map((share) =>
            Math.round(100 * share),
        ),
        [10, 80],
    );
    assert.equal(await textOf(page, "#overlaps"), "Open elsewhere during it: store.save 80%");
    assert.deepEqual((await rowsOf(page, "Self time by span")).slice(0, 2), [
        ["db.query", "blocked", 1, 8_000_000],
        ["db.query", "running", 1, 1_000_000],
    ]);
    await page.getByRole("button", { name: "× 5" }).click();
    assert.equal(await page.locator(".waterfall tr", { hasText: "app.parse" }).count(), 5);
    await page.locator("#instance").getByRole("button", { name: "Copy" }).click();
    await page.getByRole("button", { name: "Copied" }).waitFor();
    const command = await page.evaluate(() => navigator.clipboard.readText());
    const events = runJson(
        command.replace("--to perfetto", "--to chrome").replace(/ -o .*/, ""),
    ).traceEvents;
    assert.deepEqual(
        ["app.request", "store.save"].map(
            (name) => events.filter((event) => event.name === name && event.ph !== "E").length,
        ),
        [2, 1],
    );
}

async function flame(page) {
    assert.deepEqual(await frameNames(page), ["all", "app.request", "store.save", "db.query", ""]);
    const folded = run("wraptrace export --to folded t.wtr")
        .trim()
        .split("\n")
        .map((line) => line.split(" "));
    const timeIn = (name) =>
        folded.reduce((sum, [stack, time]) => sum + (stack.includes(name) ? Number(time) : 0), 0);
    const share = timeIn("db.query") / (timeIn("app.request") + timeIn("store.save"));
    const widthOf = async (name) =>
        (await page.locator(".frame", { hasText: name }).boundingBox()).width;
    assert.ok(Math.abs((await widthOf("db.query")) / (await widthOf("all")) - share) < 0.002);
    await page.getByLabel("Find a frame").fill("QUERY");
    assert.deepEqual(await frameNames(page, ".match"), ["db.query"]);
    assert.equal(await textOf(page, "#found"), `${Math.round(100 * share)}% matches`);
    await page.locator(".frame", { hasText: "db.query" }).click();
    await reopen(page);
    assert.deepEqual(await frameNames(page), ["all", "app.request", "db.query"]);
    assert.deepEqual(await frameNames(page, ".match"), ["db.query"]);
    assert.equal(await widthOf("db.query"), await widthOf("all"));
    await page.getByRole("button", { name: "Zoom out" }).click();
    assert.equal((await frameNames(page)).length, 5);
}

async function samples(page) {
    const hottest = runJson("wraptrace stats --json t.wtr").functions.find(
        (row) => row.function === "burn",
    );
    await page.getByLabel("Find a frame").fill(hottest.function);
    assert.ok(
        Math.abs(parseFloat(await textOf(page, "#found")) - 100 * hottest.total_share) <= 0.5,
    );
    assert.ok((await frameNames(page)).includes("main"));
    await page.locator("#flame select").selectOption("spans");
    assert.deepEqual(
        (await frameNames(page)).filter((name) => ["app.render", "main"].includes(name)),
        ["app.render"],
    );
    const named = [];
    for (const instance of await page.locator("#slowest a").all()) {
        await instance.click();
        named.push(...(await rowsOf(page, "Time by function")).map(([name]) => name));
    }
    assert.ok(named.includes(hottest.function), named.join());
}

async function keyboard(page) {
    await press(page, "/");
    await page.keyboard.type("r");
    await press(page, "Tab", "Enter");
    assert.deepEqual(await spanNames(page), [
        "app.parse",
        "app.request",
        "db.query",
        "perf.off_cpu",
        "store.save",
    ]);
    assert.equal(await focusedText(page), "Span");
    await press(page, ...Array(8).fill("Tab"), "ArrowDown", "Enter");
    assert.equal(await textOf(page, "#span h2"), "db.query");
    await press(page, "Tab", "Shift+ArrowUp", "ArrowRight");
    assert.match(await textOf(page, ".heat-map figcaption"), / took /);
    await press(page, "Tab", "Tab", "ArrowDown", "Enter");
    assert.match(await textOf(page, "#instance h2"), /no. 2/);
    await page.locator(".flame").focus();
    await press(page, "ArrowDown", "ArrowRight");
    assert.match(await textOf(page, ".readout"), /^store.save 9.00 ms/);
    await press(page, "Enter");
    assert.deepEqual(await frameNames(page), ["all", "store.save"]);
    await press(page, "Escape");
    assert.equal((await frameNames(page)).length, 5);
}

/** The lowest ratio of WCAG 2 between any text and what is behind it. */
function leastContrast() {
    const context = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
    const channels = (colour) => {
        context.clearRect(0, 0, 1, 1);
        context.fillStyle = colour;
        context.fillRect(0, 0, 1, 1);
        return context.getImageData(0, 0, 1, 1).data;
    };
    const linear = (value) => (value <= 10 ? value / 3294 : ((value / 255 + 0.055) / 1.055) ** 2.4);
    const luminance = ([r, g, b]) =>
        0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
    const behind = (element) => {
        const colour = channels(getComputedStyle(element).backgroundColor);
        return colour[3] === 255 ? colour : behind(element.parentElement);
    };
    const texts = [...document.querySelectorAll("header *, main *")].filter((element) =>
        [...element.childNodes].some((node) => node.data?.trim()),
    );
    const ratios = texts.map(
        (element) =>
            luminance(channels(getComputedStyle(element).color)) / luminance(behind(element)),
    );
    return {
        page: luminance(behind(document.body)),
        least: Math.min(...ratios.map((ratio) => Math.max(ratio, 1 / ratio))),
    };
}

async function themes(page) {
    const light = await page.evaluate(leastContrast);
    await page.emulateMedia({ colorScheme: "dark" });
    await page.locator("html.dark").waitFor();
    const dark = await page.evaluate(leastContrast);
    assert.ok(
        light.page > 0.8 && dark.page < 0.1 && light.least >= 4.5 && dark.least >= 4.5,
        JSON.stringify([light, dark]),
    );
    await page.getByRole("button", { name: "Dark mode" }).click();
    await reopen(page);
    assert.deepEqual(await page.evaluate(leastContrast), light);
    await page.setViewportSize({ width: 800, height: 600 });
}

async function hostile(page) {
    const text = "</script><img src=x onerror=alert(1)><!--\\n\\x1b[2J\\xff\"'&amp;";
    const name = "page.</script><svg/onload=alert(2)>";
    assert.equal(await textOf(page, "#span h2"), name);
    assert.equal((await rowsOf(page, "Slowest instances"))[0][3], `text=${text}\\x00!`);
    assert.ok((await textOf(page, ".waterfall tr.event")).includes(text));
    assert.ok((await textOf(page, ".threads")).includes(text));
    assert.match(await textOf(page, ".waterfall thead"), /^<\/script><i>/);
    assert.ok((await frameNames(page)).includes(name));
    assert.equal(
        await page.locator("script").count(),
        readFileSync("report.html", "utf8").split("<script").length - 1,
    );
    assert.equal(await page.locator("main img, main i, main script").count(), 0);
    await chooseSpan(page, name);
    await reopen(page);
    assert.equal(await textOf(page, "#span h2"), name);
    run(await textOf(page, "#instance .command code"));
    assert.ok(readFileSync("moment.pftrace").includes(name));
}

async function ending(page) {
    assert.match(await textOf(page, "#crash h2"), new RegExp(process.argv[3]));
    assert.equal(await page.locator("#crash pre").textContent(), run("wraptrace threads t.wtr"));
    assert.ok((await page.locator("#crash").boundingBox()).y < 500);
    const tid = /\((\d+)\)/.exec(await textOf(page, "#crash h2"))[1];
    const view = await page.locator("#crash pre").boundingBox();
    const title = await page.locator("#crash .title", { hasText: `Thread ${tid}` }).boundingBox();
    assert.ok(title.y >= view.y && title.y + title.height <= view.y + view.height);
}

async function counters(page) {
    assert.deepEqual(await page.locator("#counters h3").allTextContents(), [
        "queue.size depth",
        "queue.size load",
    ]);
    assert.deepEqual(await page.locator("#counters figcaption").allTextContents(), [
        "From -5 to 1,000,000, and last 7",
        "From 0.25 to 0.25, and last 0.25",
    ]);
    const values = (await readouts(page, ".counter", 160)).map((text) => text.split(": ")[1]);
    assert.equal(values[0], "3");
    assert.ok(values.includes("-5") && values.includes("1,000,000"));
    assert.match(await textOf(page, "#spans"), /This trace has none/);
    assert.match(await textOf(page, "#threads"), /# queue.size depth=7/);
}

async function history(page) {
    const seconds = async () => Number(await page.locator("#history data").getAttribute("value"));
    assert.equal(await seconds(), 2 ** 20 / 16_000);
    assert.match(
        await textOf(page, "#history"),
        /ring=1m.* 65.5 s on the busiest thread, t2 \(102\)/,
    );
    assert.deepEqual(
        (await rowsOf(page, "Tracepoints")).map((row) => [row[0], row[5]]),
        [
            ["a.spread", 2 ** 20 / 1600],
            ["a.wrapped", 2 ** 20 / 16_000],
        ],
    );
    await page.getByLabel("Ring size").selectOption("16m");
    assert.equal(await seconds(), 2 ** 24 / 16_000);
    await page.getByText("Losses by thread").click();
    assert.deepEqual(await rowsOf(page, "Losses"), [["t2 (102)", 100, 5000]]);
}

async function says(page) {
    assert.match(await textOf(page, "main"), new RegExp(process.argv[3]));
}

async function crowded(page) {
    const leftOut = await textOf(page, "#left-out");
    const spans = runJson("wraptrace stats --json t.wtr").spans.length;
    await page.locator("#spans").getByRole("button", { name: "Show all" }).click();
    const listed = await page.locator("#spans tbody tr").count();
    assert.ok(
        leftOut.includes(`${(spans - listed).toLocaleString("en-US")} spans with the least time`),
        leftOut,
    );
    assert.match(leftOut, /heat maps.*waterfalls.*frames.*counters.*tracepoints/);
    await page.locator("#spans tbody a").last().click();
    assert.match(
        await textOf(page, "#span"),
        /has no answer for this span.*wraptrace explain .*Histogram/,
    );
    assert.match(run(await textOf(page, "#explanation code")), /too few|slowest/);
}

const checks = {
    figures,
    clicks,
    heatMap,
    waterfall,
    flame,
    samples,
    keyboard,
    themes,
    hostile,
    ending,
    counters,
    history,
    says,
    crowded,
};
await withPage(checks[process.argv[2]]);
