/** Runs `ferry debug` in a terminal. */

import * as vscode from "vscode";
import { findBinary, reportMissingBinary } from "./binary";

/** As a task, because its terminal stays open for Ferry's last words. No shell is involved. */
export async function debugInTerminal(root: string, name: string, args: string[]): Promise<void> {
  const binary = findBinary();
  if (!binary) return reportMissingBinary();
  if ([root, ...args].some((it) => it.includes("${"))) {
    throw new Error(
      "the editor would take “${” in a name for a variable\nhint: run `ferry debug` in a terminal",
    );
  }
  const task = new vscode.Task(
    { type: "process" },
    vscode.workspace.getWorkspaceFolder(vscode.Uri.file(root)) ?? vscode.TaskScope.Workspace,
    `debug ${name}`,
    "Ferry",
    new vscode.ProcessExecution(binary, args, { cwd: root }),
  );
  task.presentationOptions = { focus: true, clear: true };
  await vscode.tasks.executeTask(task);
}
