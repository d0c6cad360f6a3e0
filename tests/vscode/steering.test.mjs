// From a bare C program to a steered run, by the buttons. The agent is a script.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, before } from "node:test";
import { Editor, until } from "./editor.mjs";
import { steps } from "./steps.mjs";

const SAY = `fn main() {
    print!("{}", std::fs::read_to_string(std::env::args().nth(1).unwrap()).unwrap());
}
`;
const COUNT = `fn main() {
    let text = std::fs::read_to_string(std::env::args().nth(1).unwrap()).unwrap();
    match text.strip_prefix("count ") {
        Some(rest) => println!("{}", rest.split_whitespace().count()),
        None => print!("{text}"),
    }
}
`;
/** All three levels at once. The file has the highest level's function first. */
const STRIDE = `fn flip(text: &str) -> String {
    text.chars().rev().collect()
}

fn count(text: &str) -> usize {
    text.split_whitespace().count()
}

fn main() {
    let text = std::fs::read_to_string(std::env::args().nth(1).unwrap()).unwrap();
    match text.trim_end().split_once(' ') {
        Some(("count", rest)) => println!("{}", count(rest)),
        Some(("flip", rest)) => println!("{}", flip(rest)),
        _ => print!("{text}"),
    }
}
`;
const ANSWER = "Yes: see [this](command:ferry.level.accept).";
const SCRIPT = [
  {
    stage: "translate",
    level: "FL0",
    acts: [
      { run: 'until [ -e "$HOME/go" ]; do sleep 0.1; done' },
      { write: { "src/main.rs": SAY, "NOTES.md": "Nobody asked for these.\n" } },
      { report: "done" },
    ],
  },
  { level: "FL1", acts: [{ report: "infeasible", message: "What is a word?" }] },
  { acts: [{ report: "done" }] },
];

const editor = new Editor();
const words = path.join(editor.home, "words");
const file = (name) => path.join(words, name);
const ferry = (...args) => editor.ferry("-C", words, ...args);
const json = async (command) => JSON.parse((await ferry(command, "--json")).stdout);
const step = steps(editor, async () => (await ferry("log")).stdout);
const demos = () => fs.globSync(path.join(editor.home, "ferry-*/skiff"));

before(async () => {
  await editor.install();
  editor.installFerry();
  fs.cpSync(new URL("../e2e/words", import.meta.url), words, { recursive: true });
  fs.rmSync(file("ferry.toml"));
  const workspace = path.join(editor.home, "words.code-workspace");
  fs.writeFileSync(workspace, JSON.stringify({ folders: [{ path: words }] }));
  await editor.open(workspace);
});

after(async () => {
  for (const project of [words, ...demos()]) await editor.ferry("-C", project, "stop");
  await editor.remove();
});

step("Set Up This Folder writes ferry.toml and opens it", async (page) => {
  await page.getByRole("button", { name: /Yes, I trust/ }).click();
  await editor.show("Ferry");
  await editor.view("Ladder").getByRole("button", { name: "Set Up This Folder" }).click();
  await editor.activeTab.filter({ hasText: "ferry.toml" }).waitFor();
  await editor.row("Ladder", "Start the migration").waitFor();
  assert.match(fs.readFileSync(file("ferry.toml"), "utf8"), /run = "\{bin\} \{file\}"/);
  setStride(1);
});

step("Start offers the usable agents, and with none ends at the ladder", async () => {
  fs.appendFileSync(file("ferry.toml"), '\n[agents.idle]\ncommand = ["true"]\n');
  await editor.row("Ladder", "Start the migration").click();
  await editor.page.locator(".quick-input-list .monaco-list-row", { hasText: "idle" }).waitFor();
  await editor.pick("only make the levels");
  await editor.row("Ladder", /FL2 flip.*reduced/).waitFor();
  await until("the run ends", async () => !(await json("status")).running);
  assert.equal((await json("status")).ending.why, "reached");
  await editor.command("Notifications: Clear All Notifications");
});

step("Stop ends the task in hand, and Pause lets it finish", async () => {
  const read = ["fake_acp.py", "script.json"].map((name) => path.join(editor.home, name));
  fs.copyFileSync(new URL("../agents/fake_acp.py", import.meta.url), read[0]);
  fs.writeFileSync(read[1], JSON.stringify(SCRIPT));
  fs.appendFileSync(
    file("ferry.toml"),
    `\n[roles]\ntranslator = "fake"\n[fuzz]\ncount = 0\n[agents.fake]
command = ${JSON.stringify(["python3", ...read])}\nread = ${JSON.stringify(read)}\n`,
  );
  const translating = (times) =>
    until("the agent is at work", () => prompts("FL0").length === times);

  await pressInLadder("Start or Resume");
  await translating(1);
  await pressInLadder("Stop Now");
  await pressInLadder("Start or Resume");
  await translating(2);
  await pressInLadder("Pause After This Task");
  await editor.page.locator(".statusbar").getByText("ends after the task in hand").waitFor();
  assert.ok((await json("status")).running);
  fs.writeFileSync(file(".ferry/homes/translator/go"), "");
  await until("the run ends", async () => !(await json("status")).running);
  const { ending, task } = await json("status");
  assert.deepEqual([ending.why, task ?? null], ["halted", null]);
  await pressInLadder("Start or Resume");
});

step("Drop leaves a file of one hunk out", async () => {
  // The rows may move when the evidence arrives, and a click just then is refused.
  await editor.row("Proposals", /Evidence.*every line is run/).waitFor();
  await (await editor.scrollTo("Proposals", "NOTES.md")).click();
  await editor.lens("Drop").click();
  await editor.row("Proposals", /NOTES\.md.*dropped/).waitFor();
  await editor.acceptLevel(
    await editor.scrollTo("Proposals", "FL0 say"),
    editor.row("Ladder", /FL0 say.*accepted/),
  );
  assert.equal(fs.readFileSync(file("rust/src/main.rs"), "utf8"), SAY);
  assert.ok(!fs.existsSync(file("rust/NOTES.md")));
});

step("Reply, Reject and Standing Rule each reach the translator", async () => {
  await answer(1, "Reply", "Anything between spaces.");
  await answer(2, "Reject", "Try once more.");
  await answer(3, "Standing Rule…", "Split on spaces, always.", "Reply");
  const answers = (await json("log")).events.filter((it) => it.event === "answered");
  assert.deepEqual(
    answers.slice(0, 3).map(({ answer }) => `${answer.choice} ${answer.standing}`),
    ["reply false", "reject false", "reply true"],
  );
});

step("a removed file is decided by key, and undo returns to it", async (page) => {
  // An escalation that the standing rule answers is open for a moment too.
  await until("it is asked again", async () => {
    const { escalations, waiting, running } = await json("status");
    return escalations.length > 0 && (waiting || !running);
  });
  await ferry("stop");
  const acts = [
    { write: { "src/main.rs": COUNT } },
    { run: "rm -f .gitignore" },
    { report: "done", message: "As the C does." },
  ];
  const answers = { stage: "answer", acts: [{ report: "done", message: ANSWER }] };
  fs.writeFileSync(
    path.join(editor.home, "script.json"),
    JSON.stringify([answers, { level: "FL1", acts }]),
  );
  await ferry("answer", String((await json("status")).escalations[0].id), "--reject");
  await ferry("run", "--until", "FL1");

  await editor.row("Proposals", /Evidence.*every line is run/).waitFor();
  await editor.row("Proposals", ".gitignore").click();
  await editor.lens("Accept removing this file").waitFor();
  await page.keyboard.press("Alt+Y");
  await editor.row("Proposals", /\.gitignore.*accepted/).waitFor();
  await editor.activeTab.filter({ hasText: "main.rs" }).waitFor();
  await editor.screenshot("lenses");
  await editor.command("Ferry: Undo Last Decision");
  await editor.activeTab.filter({ hasText: ".gitignore" }).waitFor();
  await editor.lens("Drop").click();
  await editor.row("Proposals", /\.gitignore.*dropped/).waitFor();
});

step("a comment goes to the cursor's line, and an answer with no edit comes back", async (page) => {
  await editor.activeTab.filter({ hasText: "main.rs" }).waitFor();
  await editor.lens("Reject").waitFor();
  await page.locator(".editor.modified .view-line", { hasText: "split_whitespace" }).click();
  await page.keyboard.press("Alt+N");
  await editor.typeComment("Are tabs spaces?");
  await page.getByRole("button", { name: "Send Back" }).click();
  await until("the translator is told", () =>
    prompts("FL1").some((it) => it.includes("`src/main.rs:4`: Are tabs spaces?")),
  );
  await page.locator(".review-widget", { hasText: /As\sthe\sC\sdoes/ }).waitFor();
  await editor.row("Proposals", /FL1 count\D*1 of 2 hunks left/).waitFor();
  await editor.screenshot("answer");
});

step("a question is answered in its thread, and takes a reply", async (page) => {
  const asked = (words) => prompts("FL1", "answer").some((it) => it.includes(words));
  await page.locator(".editor.modified .view-line", { hasText: "strip_prefix" }).click();
  await page.keyboard.press("Alt+A");
  await editor.typeComment("Is the space needed?");
  await editor.submitComment("Ask");
  const thread = page.locator(".review-widget", { hasText: "Question on FL1" });
  await thread.getByText(ANSWER).waitFor();
  assert.equal(await thread.locator(".comment-body a").count(), 0);
  assert.ok(asked("src/main.rs:3"));

  await thread.getByRole("button", { name: "Reply…" }).click();
  await editor.typeComment("And after a tab?");
  await editor.submitComment("Reply");
  await thread.getByText(ANSWER).nth(1).waitFor();
  assert.ok(asked("And after a tab?"));
  await editor.screenshot("question");
  await editor.row("Proposals", /FL1 count\D*1 of 2 hunks left/).waitFor();
});

step("a stride is read and decided level by level", async (page) => {
  await ferry("stop");
  await ferry("rollback", "FL0", "--redo");
  setStride(3);
  const acts = [{ write: { "src/main.rs": STRIDE } }, { report: "done" }];
  fs.writeFileSync(path.join(editor.home, "script.json"), JSON.stringify([{ acts }]));
  await ferry("run", "--review", "later");
  await editor.command("View: Close All Editors");
  await editor.row("Ladder", /├ FL1 count.*in review/).waitFor();
  await editor.row("Proposals", "FL0 to FL2").waitFor();
  await editor.row("Proposals", /FL0 say\D*3 hunks/).waitFor();
  const { hunks } = JSON.parse((await ferry("diff", "rust", "FL2", "--hunks", "--json")).stdout);
  const at = (item) => {
    const line = hunks.find((hunk) => hunk.item === item).new.start + 1;
    return page.locator(".statusbar").getByText(`Ln ${line},`).waitFor();
  };
  await editor.command("Ferry: Go to Next Hunk");
  await at("fn main");
  await (await editor.scrollTo("Proposals", "fn count")).click();
  await at("fn count");
  await editor.command("Ferry: Go to Next Hunk");
  await at("fn flip");
  await editor.screenshot("stride");

  await editor.acceptLevel(
    await editor.scrollTo("Proposals", "FL0 say"),
    editor.row("Proposals", /FL0 say\D*0 of 3 hunks left/),
  );
  await editor.acceptLevel(
    editor.row("Ladder", "FL1 count"),
    editor.view("Proposals").getByText("1 hunk to review"),
  );
  await editor.scrollTo("Proposals", /FL0 to FL2.*1 of 6 hunks left/);
  await editor.command("Ferry: Accept Level");
  await editor.pick("the whole stride");
  await editor.row("Ladder", /FL1 count.*accepted/).waitFor();
  assert.equal(fs.readFileSync(file("rust/src/main.rs"), "utf8"), STRIDE);

  await editor.row("Ladder", "FL1 count").click({ button: "right" });
  await page.getByRole("menuitem", { name: /Roll Back/ }).hover();
  await page.keyboard.press("Enter");
  await page.getByText("This cuts the stride FL0 to FL2").waitFor();
  await page.getByRole("button", { name: "Keep FL1" }).click();
  await editor.row("Ladder", /FL2 flip.*reduced/).waitFor();
});

step("Try the Demo opens the replay in a window of its own", async (page) => {
  await ferry("stop");
  const opened = page.context().waitForEvent("page");
  await editor.command("Ferry: Try the Demo");
  editor.page = await opened;
  await page.close();
  await editor.page.getByRole("button", { name: /Yes, I trust/ }).click();
  await editor.notification("Ferry is replaying a migration").waitFor();
  await editor.row("Ladder", "FL0 print").waitFor();
  assert.equal(demos().length, 1);
});

function setStride(levels) {
  const settings = fs.readFileSync(file("ferry.toml"), "utf8");
  assert.match(settings, /^stride = /m);
  fs.writeFileSync(file("ferry.toml"), settings.replace(/^stride = .*/m, `stride = ${levels}`));
}

function pressInLadder(button) {
  return editor.press(editor.view("Ladder").locator(".pane-header"), button);
}

/** Answers in the escalation's thread, and waits until the translator has the words. */
async function answer(id, button, text, choice) {
  await until("it is asked", async () => (await json("status")).escalations[0]?.id === id);
  // The thread of the one before looks the same, but for the task that it names.
  const thread = editor.page.locator(".review-widget", { hasText: `task ${id + 1},` });
  if (id > 1) await thread.waitFor({ state: "attached" });
  await editor.openEscalation("FL1");
  await thread.getByRole("button", { name: "Reply…" }).click();
  await editor.typeComment(text);
  await thread.locator(".form-actions").getByRole("button", { name: button }).click();
  if (choice) await editor.pick(choice);
  await until("the translator is told", () => prompts("FL1").some((it) => it.includes(text)));
}

/** What the scripted agent was told at one stage of a level. */
function prompts(level, stage = "translate") {
  const log = file(".ferry/homes/translator/fake-acp.jsonl");
  const lines = fs.existsSync(log) ? fs.readFileSync(log, "utf8").split("\n").slice(0, -1) : [];
  return lines
    .map((line) => JSON.parse(line))
    .filter((it) => it.level === level && it.stage === stage)
    .map((it) => it.prompt);
}
