// Evidence changes the order of risk, and never under a person who has begun to read.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Order } from "../../editors/vscode/src/order.ts";

const ROOT = "/project";

/** A proposal of the hunks a, b and c, which `byRisk` names from the riskiest on. */
function proposal(byRisk, hash = "1") {
  const hunks = ["a", "b", "c"].map((id) => ({ id, rank: byRisk.indexOf(id) + 1 }));
  return { level: "FL1", proposal: hash, files: [{ hunks }] };
}

/** Tells `order` of a proposal, and gives the ids as they are then listed. */
function listed(order, it, by = "risk") {
  order.update([{ root: ROOT, proposals: [it] }], by);
  const things = it.files[0].hunks.map((hunk) => ({ hunk }));
  return order
    .sorted(ROOT, it, things)
    .map(({ hunk }) => hunk.id)
    .join("");
}

test("hunks go by risk, or by file", () => {
  assert.equal(listed(new Order(), proposal("cab")), "cab");
  assert.equal(listed(new Order(), proposal("cab"), "file"), "abc");
});

test("a proposal that is being read keeps its order until it is released", () => {
  const order = new Order();
  const measured = proposal("bca");
  listed(order, proposal("cab"));
  order.hold(ROOT, measured);
  assert.ok(!order.isBehind(ROOT, measured));
  assert.equal(listed(order, measured), "cab");
  assert.ok(order.isBehind(ROOT, measured));
  order.release();
  assert.ok(!order.isBehind(ROOT, measured));
  assert.equal(listed(order, measured), "bca");
});

test("a reworked proposal has an order of its own", () => {
  const order = new Order();
  listed(order, proposal("cab"));
  order.hold(ROOT, proposal("cab"));
  assert.equal(listed(order, proposal("bca", "2")), "bca");
});

test("rows count as moved only for a moment after they change places", ({ mock }) => {
  mock.timers.enable({ apis: ["Date"] });
  const order = new Order();
  listed(order, proposal("cab"));
  listed(order, proposal("cab"));
  assert.ok(!order.hasJustMoved(ROOT, proposal("cab")));
  assert.equal(listed(order, proposal("bca")), "bca");
  assert.ok(order.hasJustMoved(ROOT, proposal("bca")));
  mock.timers.tick(2000);
  assert.ok(!order.hasJustMoved(ROOT, proposal("bca")));
});
