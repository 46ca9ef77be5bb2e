// Opens a report in headless Chromium, and fails on any message in its console or any request.
import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

export const address = pathToFileURL(resolve("report.html")).href;

export function run(command) {
    return execSync(command, { encoding: "utf8", maxBuffer: 1 << 28 });
}

export function runJson(command) {
    return JSON.parse(run(command));
}

export async function withPage(use) {
    const browser = await chromium.launch({
        executablePath: run("command -v chromium").trim(),
        args: ["--disable-gpu", "--disable-quic"],
    });
    try {
        const context = await browser.newContext({
            viewport: { width: 1280, height: 720 },
            offline: true,
            permissions: ["clipboard-read", "clipboard-write"],
        });
        const page = await context.newPage();
        const faults = [];
        page.on("console", (message) => faults.push(message.text()));
        page.on("pageerror", (error) => faults.push(error.stack));
        page.on("dialog", (dialog) => faults.push(dialog.message()) && dialog.dismiss());
        page.on(
            "request",
            (request) => request.url().startsWith(address) || faults.push(request.url()),
        );
        await page.goto(address);
        assert.deepEqual(faults, []);
        await use(page);
        assert.doesNotMatch(
            await page.locator("main").innerText(),
            /\b(NaN|undefined|Infinity|null)\b/,
        );
        assert.equal(
            await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth),
            true,
        );
        assert.deepEqual(faults, []);
    } finally {
        await browser.close();
    }
}

/** The rows of a table, with the exact value of a cell that has one, and else its text. */
export function rowsOf(page, label) {
    return page.locator(`table[aria-label="${label}"] tbody tr`).evaluateAll((rows) =>
        rows.map((row) =>
            [...row.cells].map((cell) => {
                const exact = cell.querySelector("data");
                return exact ? Number(exact.value) : cell.textContent.trim();
            }),
        ),
    );
}

export async function textOf(page, selector) {
    return (await page.locator(selector).innerText()).replace(/\s+/g, " ").trim();
}

export function focusedText(page) {
    return page.evaluate(() => document.activeElement.textContent);
}

/** Follows the address that the page has now, as if it had been sent to someone. */
export async function reopen(page) {
    const link = page.url();
    await page.goto("about:blank");
    await page.goto(link);
}
