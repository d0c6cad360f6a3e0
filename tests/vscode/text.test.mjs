// Text from agents and programs stays text.

import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { test } from "node:test";
import {
  bullets,
  codeBlock,
  cost,
  decisionOn,
  inert,
  levelLabel,
  literal,
  omissionCount,
  omissionLine,
  score,
  stateOf,
} from "../../editors/vscode/src/text.ts";

const require = createRequire(new URL("../../editors/vscode/", import.meta.url));
const { marked } = require("marked");

const tags = (markdown) => new Set(marked.parse(markdown).match(/(?<=<)\w+/g));

const HOSTILE = [
  "[run](command:ferry.level.accept)",
  "![pixel](http://localhost/p.png)",
  "<a href='command:x'>a</a> <http://localhost> www.localhost.test",
  "# title\n- item\n> quote\n\n    indented\n1. one\n---\n| a |\n|---|",
  "```\n[a](command:x)\n````\n[a](command:x)",
  "\\`[a](command:x)`",
  "``[a](command:x)` `a``[a](command:x)`",
  "a\r# title",
];

test("no markup survives in Markdown", () => {
  for (const text of HOSTILE) {
    assert.deepEqual(tags(literal(text)).difference(new Set(["p", "br", "code"])), new Set(), text);
    assert.deepEqual(tags(codeBlock(text)), new Set(["pre", "code"]), text);
  }
});

test("an omission is one item of a list, whatever it quotes", () => {
  for (const summary of HOSTILE) {
    const list = bullets([omissionLine({ kind: "set-aside", summary, details: [] }), summary]);
    assert.deepEqual(tags(list).difference(new Set(["code"])), new Set(["ul", "li"]), summary);
    assert.equal(marked.parse(list).match(/<li>/g).length, 2, summary);
    assert.ok(list.startsWith("- Set aside"), list);
  }
});

test("omissions are counted only where there are any", () => {
  assert.equal(omissionCount({ omissions: [{}] }), "1 omission");
  assert.equal(omissionCount({ omissions: [] }), undefined);
  assert.equal(omissionCount({}), undefined);
});

test("words and code read as they were written", () => {
  assert.equal(marked.parse(literal("a_b * `x[0]` (c)")), "<p>a_b * <code>x[0]</code> (c)</p>\n");
});

test("no link or icon survives in a notification", () => {
  const text = "[run](command:x) $(alert) costs $1";
  assert.doesNotMatch(inert(text), /\]\(|\$\(/);
  assert.equal(inert(text).replaceAll("\u200b", ""), text);
});

test("spend is money, else tokens, else time", () => {
  assert.equal(cost({ usd: 1.5, tokens: 42_000, seconds: 600 }), "$1.50");
  assert.equal(cost({ usd: 0, tokens: 42_000, seconds: 600 }), "42K tokens");
  assert.equal(cost({ usd: 0, tokens: 0, seconds: 600 }), "10 min");
});

test("a level's row says what is so", () => {
  const level = { id: "FL8", state: "translating", cases: 78, passed: 75 };
  assert.equal(score(level, { waived: { FL8: 3 } }), "75/78 cases, 3 waived");
  assert.equal(score(level, {}), "75/78 cases");
  assert.equal(stateOf(level, { running: true }), "translating");
  assert.equal(stateOf(level, { running: false, failing: { FL6: 2 } }), "needs a run");
  assert.equal(stateOf({ id: "FL6", state: "accepted" }, { failing: { FL6: 2 } }), "fails 2 cases");
  assert.equal(levelLabel("FL2", "closures and their upvalues"), "FL2 closures and th…");
});

test("a dropped hunk is told from one that was sent back", () => {
  const hunks = [{ kept: null }, { kept: true }, { kept: false }, { kept: false, sent_back: true }];
  assert.deepEqual(hunks.map(decisionOn), [undefined, "accepted", "dropped", "sent back"]);
});
