/** The walkthrough and the bundled demo, for a first look. */

import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdtemp, open, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import * as path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";
import { findBinary, reportMissingBinary } from "../binary";

/** A file beside the demo's folder, which tells the window that opens it to show the way. */
const WELCOME = ".ferry-welcome";

/** The command that opens the walkthrough. */
export function walkthrough(extension: string): () => Promise<void> {
  const show = (): Thenable<unknown> =>
    vscode.commands.executeCommand("workbench.action.openWalkthrough", `${extension}#start`);
  let isKnown = false;
  return async () => {
    await show();
    if (isKnown) return;
    // The editor may read walkthroughs only when it is first asked for one, and show its own meanwhile.
    isKnown = true;
    await sleep(1500);
    await show();
  };
}

/** Starts the replay in a temporary folder, and opens that. The replay outlives this window. */
export async function tryDemo(): Promise<void> {
  const binary = findBinary();
  if (!binary) return reportMissingBinary();
  const parent = await mkdtemp(path.join(tmpdir(), "ferry-"));
  const [folder, errors] = [path.join(parent, "skiff"), path.join(parent, "errors")];
  const log = await open(errors, "w");
  const demo = spawn(binary, ["demo", folder, "--interactive"], {
    detached: true,
    stdio: ["ignore", "ignore", log.fd],
  });
  demo.unref();
  await once(demo, "spawn").finally(() => log.close());
  while (!existsSync(path.join(folder, "ferry.toml"))) {
    if (demo.exitCode !== null || demo.signalCode !== null) {
      throw new Error(`the demo did not start: ${await readFile(errors, "utf8")}`);
    }
    await sleep(100);
  }
  await writeFile(path.join(parent, WELCOME), "");
  const forceNewWindow = vscode.workspace.workspaceFolders !== undefined;
  await vscode.commands.executeCommand("vscode.openFolder", vscode.Uri.file(folder), {
    forceNewWindow,
  });
}

/** In the window that the demo has just opened, shows the sidebar and says what to do. */
export async function welcomeToDemo(): Promise<void> {
  const folder = vscode.workspace.workspaceFolders?.[0]?.uri.fsPath;
  const marker = folder && path.join(path.dirname(folder), WELCOME);
  if (!marker || !existsSync(marker)) return;
  await rm(marker, { force: true });
  await vscode.commands.executeCommand("workbench.view.extension.ferry");
  void vscode.window.showInformationMessage(
    "Ferry is replaying a migration. When a level appears under Proposals, click its first " +
      "hunk, the riskiest. Alt+Y accepts it, Alt+N sends it back, and Alt+A asks about it.",
  );
}
