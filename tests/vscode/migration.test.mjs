// The demo, a replay of a recorded run, from its first proposal to passing Rust in one editor.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { DatabaseSync } from "node:sqlite";
import { after, before } from "node:test";
import { Editor, until } from "./editor.mjs";
import { steps } from "./steps.mjs";

const COMMENT = "A function called str reads like the type. Name it stringify, « s'il te plaît ».";

const editor = new Editor();
const [skiff, tally] = ["skiff", "tally"].map((name) =>
  path.join(editor.home, "mes données", name),
);
const workspace = path.join(editor.home, "migrations.code-workspace");

const ferry = (...args) => editor.ferry("-C", skiff, ...args);
const status = async () => JSON.parse((await ferry("status", "--json")).stdout || "{}");
const state = async (id) => (await status()).levels?.find((level) => level.id === id)?.state;
const showing = (locator, text) => locator.filter({ hasText: text }).first().waitFor();
const rust = (file) => path.join(skiff, "rust", file);

let paused;
const step = steps(editor, async () => (await ferry("status")).stdout);

before(async () => {
  await editor.install();
  fs.mkdirSync(tally, { recursive: true });
  fs.writeFileSync(workspace, JSON.stringify({ folders: [{ path: skiff }, { path: tally }] }));
  const demo = editor.ferry("demo", skiff, "--interactive");
  await until("the demo is set up", () => fs.existsSync(path.join(skiff, "ferry.toml")));
  // The demo works while the editor starts, but must not reach its escalation before it is watched.
  paused = proposed("FL1", "FL3", "FL5")
    .then(() => ferry("stop"))
    .then(() => demo);
  await editor.open(workspace);
});

after(async () => {
  await ferry("stop");
  await editor.remove();
});

step("nothing runs in a workspace that is not trusted", async (page) => {
  await page.getByRole("button", { name: /No, I don't trust/ }).click();
  await editor.openFile("ferry.toml");
  await editor.openFile("Makefile");
  await showing(page.locator(".statusbar"), "Makefile");
  assert.equal(await editor.activityBar("Ferry").count(), 0);
  assert.equal(await editor.statusBar.count(), 0);

  await page.locator(".statusbar").getByText("Restricted Mode").click();
  await page
    .getByRole("button", { name: /^Trust\b/ })
    .first()
    .click();
  await editor.activityBar("Ferry").waitFor();
  await editor.command("View: Close All Editors");
});

step("a missing binary is explained, and found once it is installed", async (page) => {
  const message = editor.notification("the ferry program is not on PATH");
  await message.getByRole("button", { name: "How to Install" }).click();
  await page.locator(".getting-started-step").first().waitFor();
  await editor.show("Ferry");
  // The editor reads walkthroughs late, and shows its own until then.
  await until(
    "Ferry's walkthrough is open",
    async () => {
      if (await page.getByText("Install the ferry program").isVisible()) return true;
      await page.locator(".sidebar").getByRole("button", { name: "How to Install" }).click();
    },
    2000,
  );
  await editor.screenshot("walkthrough");

  editor.installFerry();
  await page.getByText("try again").click();
  await editor.row("Ladder", "FL0 print").waitFor();
});

step("a level opens its reduction diff, with lenses", async (page) => {
  await editor.row("Ladder", /FL3 control.*(reduced|translating|in review)/).click();
  await showing(editor.activeTab, "The C that FL3 adds");
  await showing(page.locator(".multiDiffEntry .view-line"), /static\sbool\scompare/);
  await page.locator(".multiDiffEntry .line-insert").first().waitFor();
  await showing(page.locator(".multiDiffEntry .codelens-decoration"), "FL3 control");
  await editor.screenshot("reduction");
});

step("a level lands when it is accepted, and undo takes it back", async () => {
  await editor.row("Proposals", "FL0 print").waitFor();
  assert.ok(!fs.existsSync(rust("Cargo.toml")));
  await acceptLevel("FL0");
  assert.ok(fs.existsSync(rust("Cargo.toml")));

  await editor.command("Ferry: Undo Last Decision");
  await editor.row("Ladder", /FL0 print.*in review/).waitFor();
  assert.ok(!fs.existsSync(rust("Cargo.toml")));
  await acceptLevel("FL0");
});

step("a review goes from the summary to the riskiest hunk, with its C beside it", async (page) => {
  await nextProposal("FL1").waitFor();
  // If a hunk was open before the evidence came, the rows wait to be reordered.
  const evidence = editor.row("Proposals", /Evidence.*(no case runs|click to reorder)/);
  if ((await evidence.innerText()).includes("reorder")) await evidence.click();
  await editor.row("Proposals", /Evidence.*no case runs \d+ lines/).waitFor();
  await editor.row("Proposals", "Summary").click();
  const summary = page.locator("iframe.webview.ready").contentFrame().frameLocator("#active-frame");
  await showing(summary.locator("h2"), "The translator's account");
  await editor.screenshot("summary");
  await page.keyboard.press("Alt+J");
  await showing(hunkRow(0), /^fn concatenate\d+ cases? · 3 lines that no case runs/);
  await showing(editor.activeTab, "operator.rs");
  await showing(editor.pane.locator(".view-line"), /static\sValue\sarithmetic/);
  await editor.lens("Risk 1 of").waitFor();
  await until("a line is marked as not run", () => hasDecoration("no case runs this"));
  await editor.screenshot("review");

  // The pane has not taken the focus, or these keys would do nothing.
  await page.keyboard.press("Alt+B");
  await editor.pane.waitFor({ state: "detached" });
  await page.keyboard.press("Alt+B");
  await showing(editor.pane.locator(".tab.active"), "eval.c");
});

step("hunks are accepted by key in the order of risk, and a lens undoes its own", async (page) => {
  await page.keyboard.press("Alt+Y");
  await showing(hunkRow(0), "accepted");
  await showing(editor.activeTab, "value.rs");
  await editor.lens("Risk 2 of").waitFor();
  await page.keyboard.press("Alt+Y");
  await showing(hunkRow(1), "accepted");

  await hunkRow(0).click();
  await showing(editor.activeTab, "operator.rs");
  await editor.lens("accepted · Undo").click();
  await hunkRow(0).filter({ hasNotText: "accepted" }).waitFor();
  assert.match(await hunkRow(1).innerText(), /accepted/);
  const line = page.locator(".codelens-decoration:visible", { hasText: "Risk 1 of" });
  await line.getByText("Accept", { exact: true }).click();
  await showing(hunkRow(0), "accepted");
});

step("the folded hunks are accepted in one step, and the coverage opens", async (page) => {
  const [, left, all] = /(\d+) of (\d+) hunks left/.exec(await nextProposal("FL1").innerText());
  await showing(editor.activeTab, "value.rs");
  await page.keyboard.press("Alt+Shift+Y");
  await showing(nextProposal("FL1"), `${left - 2} of ${all} hunks left`);
  await editor.row("Proposals", "Evidence").click();
  await showing(editor.row("Test Coverage", "operator.rs"), /\d\d\.\d+%/);
  await editor.screenshot("coverage");
  await editor.show("Ferry");
});

step("accepting a level goes on to the next", async (page) => {
  await editor.row("Ladder", /FL2 variables.*in review/).waitFor();
  await page.locator(".editor-actions").getByRole("button", { name: "Accept Level" }).click();
  await editor.row("Ladder", /FL1 arithmetic.*accepted/).waitFor();
  await showing(page.locator(".editor-group-container.active .breadcrumbs-control"), "FL2");

  await editor.row("Ladder", /FL3 control.*in review/).waitFor();
  await editor.command("Ferry: Review a Proposal");
  await editor.pick("FL3 control");
  await showing(page.locator(".editor-group-container.active .breadcrumbs-control"), "FL3");
});

step("the escalation arrives without taking the focus", async (page) => {
  await paused;
  await editor.command("View: Close All Editors");
  await editor.openFile("builtins.c");
  await editor.lens("FL").first().waitFor();
  await editor.command("Ferry: Start or Resume");
  await editor.pane.waitFor({ state: "detached" });
  await page.locator(".editor-instance .view-lines").click({ position: { x: 5, y: 5 } });
  const focused = await page.evaluateHandle("document.activeElement");
  await editor.row("Activity", "replay:").waitFor();

  await editor.row("Ladder", /FL6 strings.*in review/).waitFor();
  await editor.notification("FL8 needs an answer").waitFor();
  await editor.row("Escalations", "FL8").waitFor();
  await page.locator(".review-widget").waitFor({ state: "attached" });
  await showing(editor.statusBar, "Ferry FL8 · 75/78 cases");
  assert.ok(await focused.evaluate((it) => it.matches(".editor-instance :focus")));
});

step("the Test Explorer shows expected against actual", async (page) => {
  const row = (text) => page.locator(".test-explorer .monaco-list-row", { hasText: text }).first();
  await editor.show("Testing");
  await row("skiff").click();
  await row("FL8 native").click();
  await row("FL0 print").locator(".codicon-testing-passed-icon").waitFor();
  await editor.press(row("native/call.sk"), "Run Test");
  await showing(page.locator(".result-summary"), "0/1");
  await row("native/call.sk").locator(".codicon-testing-failed-icon").waitFor();
  await row("native/call.sk").click();
  const side = (name) => page.locator(`.test-output-peek .editor.${name} .view-line`);
  await showing(side("original"), "1.414");
  await showing(side("modified"), /not\savailable/);
  await editor.screenshot("cases");
});

step("a failure leads to its suspects, and the first opens with its C", async (page) => {
  await page.locator(".test-output-peek").getByText("Find the Cause").click();
  await showing(page.locator(".quick-input-title"), "Suspects for tests/native/call.sk");
  await editor.screenshot("suspects");
  await editor.pick(/\d\. native/);
  await showing(editor.activeTab, "builtins.rs");
  await showing(editor.pane.locator(".view-line"), "builtin_native");
});

step("the escalation is answered in its thread", async (page) => {
  await editor.show("Ferry");
  await editor.openEscalation("FL8");
  const thread = page.locator(".review-widget", { hasText: "Accept (recommended)" });
  await thread.waitFor();
  // A button in the header would not be given the words that are typed below.
  assert.equal(await thread.locator(".head .codicon-thumbsup").count(), 0);
  await thread.getByRole("button", { name: "Reply…" }).click();
  await editor.typeComment("No script of ours calls native.");
  const accept = thread.locator(".form-actions").getByRole("button", { name: "Accept" });
  // The buttons are made anew when the words enable them.
  const button = await until("the buttons are drawn", () => accept.boundingBox());
  const group = await page.locator(".part.editor").boundingBox();
  assert.ok(button.y + button.height <= group.y + group.height, "the form is out of sight");
  await editor.screenshot("escalation");
  await accept.click();

  await thread.waitFor({ state: "detached" });
  await editor.row("Escalations", "FL8").waitFor({ state: "hidden" });
  assert.deepEqual((await status()).escalations, []);
  assert.match((await ferry("log", "--json")).stdout, /No script of ours calls native/);
});

step("a hunk is rejected with a comment", async (page) => {
  for (const level of ["FL2", "FL3", "FL4", "FL5"]) await acceptLevel(level);
  // A replayed task that came after the rework could put the recorded code back.
  await proposed("FL8");
  await nextProposal("FL6").waitFor();
  await (await editor.scrollTo("Proposals", /^fn str(?![a-z_])/)).click();
  await showing(editor.activeTab, "builtins.rs (FL6 strings)");
  await editor.lens("Reject").first().waitFor();
  await page.keyboard.press("Alt+N");
  await editor.typeComment(COMMENT);
  await editor.screenshot("comment");
  await page.getByRole("button", { name: "Send Back" }).click();
  await until("the rejection is noted", async () =>
    (await ferry("log", "--json")).stdout.includes(COMMENT),
  );
});

step("the run outlives the editor, and the comment reaches the agent", async () => {
  await until("the run goes on", async () => (await status()).running);
  await editor.close();
  assert.ok((await status()).running);
  await editor.open(workspace);
  await editor.show("Ferry");
  await editor.row("Ladder", /FL5 lists.*accepted/).waitFor();

  const prompt = await until("a task has the comment", () =>
    prompts().find((it) => it.includes(COMMENT)),
  );
  assert.match(prompt, /src\/builtins\.rs:\d+/);
  assert.match(prompt, /fn str\(/);
});

step("the comment comes back with its answer, in one thread", async (page) => {
  await editor.command("View: Close All Editors");
  await (await editor.scrollTo("Proposals", /^Translator/)).click();
  const thread = page.locator(".review-widget", { hasText: "Name it stringify" });
  await showing(thread.locator(".author"), "Translator");
  await editor.screenshot("thread");
});

step("after the rework, only what has changed is shown", async (page) => {
  await (await editor.scrollTo("Proposals", "Changed since your review")).click();
  await showing(editor.activeTab, "FL6 since your review");
  await showing(page.locator(".multiDiffEntry .view-line"), "stringify");
  assert.equal(await page.locator(".multiDiffEntry:visible").count(), 1);
  await editor.screenshot("since-review");
});

step("the rest is accepted, and the Rust passes", async (page) => {
  // So low that the ladder has to scroll to show the last levels.
  const size = page.viewportSize();
  await page.setViewportSize({ ...size, height: 640 });
  for (const level of ["FL6", "FL7", "FL8"]) {
    await acceptLevel(level);
    const builtins = fs.readFileSync(rust("src/builtins.rs"), "utf8");
    assert.ok(builtins.includes("fn stringify("), `${level} lacks the rework`);
  }
  await page.setViewportSize(size);
  await showing(editor.statusBar, /Ferry done.*, 3 waived/);
  const check = await ferry("check", "--json");
  assert.equal(check.status, 0, check.stdout + check.stderr);
  // All 78 cases but the 3 that are waived, and the generated ones that were kept.
  assert.ok(JSON.parse(check.stdout).passed >= 75);
});

step("“done” counts the omissions, and the ladder opens each to its details", async (page) => {
  const { omissions } = await status();
  const counted = `${omissions.length} omissions`;
  await showing(editor.statusBar, `Ferry done · ${counted}`);
  await showing(editor.view("Ladder").locator(".pane-header"), `9 of 9 accepted · ${counted}`);
  // A list has only the rows that fit.
  const size = page.viewportSize();
  await page.setViewportSize({ ...size, height: 1500 });
  await editor.row("Ladder", /Not measured: \d+ lines? of C/).waitFor();
  await editor.row("Ladder", "Waived: 3 cases that need not pass").click();
  await editor.row("Ladder", omissions[0].details[0]).waitFor();
  await editor.screenshot("omissions");
  await editor.statusBar.hover();
  await showing(page.locator(".monaco-hover li"), "Waived: 3 cases that need not pass");
  await page.setViewportSize(size);
});

step("a finished port that changes is outdated, and says why", async () => {
  await until("the run ends", async () => !(await status()).running);
  const main = rust("src/main.rs");
  const before = fs.readFileSync(main);
  fs.appendFileSync(main, "// An afterthought.\n");
  const { outdated } = await status();
  await showing(editor.statusBar, `Ferry outdated: ${outdated}`);
  await editor.row("Ladder", `Outdated: ${outdated}`).waitFor();
  await editor.screenshot("outdated");
  fs.writeFileSync(main, before);
  await showing(editor.statusBar, "Ferry done");
});

step("a rollback asks first, and undo takes it back", async (page) => {
  await editor.command("Ferry: Roll Back to Level");
  await editor.pick("FL6 strings");
  await page.getByRole("button", { name: "Keep FL6" }).click();
  await editor.row("Ladder", /FL7 exceptions.*reduced/).waitFor();
  assert.equal(await state("FL6"), "accepted");
  await editor.command("Ferry: Undo Last Decision");
  await showing(editor.statusBar, "Ferry done");
});

step("a second folder becomes a project of its own", async () => {
  fs.cpSync(new URL("../../examples/tally", import.meta.url), tally, { recursive: true });
  await editor
    .row("Ladder", /skiff.*9 of 9 accepted/)
    .locator(".monaco-tl-twistie")
    .click();
  await editor.row("Ladder", "tally").waitFor();
  await editor.row("Ladder", "Start the migration").waitFor();
  await editor.screenshot("folders");
});

step("the report opens in a tab", async (page) => {
  await editor.command("View: Close All Editors");
  await editor.command("Ferry: Open the Report");
  await editor.pick("skiff");
  const [frame, refusal] = [page.locator("iframe.webview.ready"), editor.notification("Ferry: ")];
  await frame.or(refusal).first().waitFor();
  assert.deepEqual(await refusal.allInnerTexts(), []);
  await showing(frame.contentFrame().frameLocator("#active-frame").locator("body"), "exceptions");
  await editor.screenshot("report");
});

/** Waits for each of these levels in turn, so that no single wait is long. */
async function proposed(...ids) {
  for (const id of ids) {
    await until(`${id} is proposed`, async () => /in-review|accepted/.test(await state(id)), 2000);
  }
}

/** The row of a proposal, once it is first in line. */
function nextProposal(id) {
  return editor
    .view("Proposals")
    .locator('.monaco-list-rows > .monaco-list-row[data-index="0"]', { hasText: `${id} ` });
}

/** The row of a hunk of the first proposal, under those of its summary and its evidence. */
function hunkRow(index) {
  return editor.view("Proposals").locator(`.monaco-list-row[data-index="${index + 3}"]`);
}

/** Whether a line has these words after it. The editor draws them with CSS. */
function hasDecoration(words) {
  const after = (spans) => spans.map((it) => globalThis.getComputedStyle(it, "::after").content);
  const spans = editor.page.locator('.view-line [class*="TextEditorDecorationType"]');
  return spans.evaluateAll(after).then((all) => all.includes(`"${words}"`));
}

function acceptLevel(id) {
  return editor.acceptLevel(
    nextProposal(id),
    editor.row("Ladder", new RegExp(`^${id} .*accepted`)),
  );
}

/** What the agents were told, which the journal keeps among its texts. */
function prompts() {
  const journal = new DatabaseSync(path.join(skiff, ".ferry/journal.db"), {
    readOnly: true,
    timeout: 60_000,
  });
  const texts = journal.prepare("SELECT text FROM texts").all();
  journal.close();
  return texts.map(({ text }) => text);
}
