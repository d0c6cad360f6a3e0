import assert from "node:assert/strict";
import os from "node:os";
import { test } from "node:test";

/** Gives a `test` for steps that each start where the last one ended, so one failure ends them all. */
export function steps(editor, describeProject) {
  let broken = false;
  return (name, body) =>
    test(name, async () => {
      assert.ok(!broken, "an earlier step failed");
      try {
        await body(editor.page);
      } catch (error) {
        broken = true;
        await editor.screenshot("ferry-vscode-failure", process.env.SCREENSHOTS ?? os.tmpdir());
        console.error(await describeProject());
        const said = await editor.notificationsSoFar().catch(String);
        const message = `The editor said ${JSON.stringify(said)}\n${error.message}`;
        throw new Error(message, { cause: error });
      }
    });
}
