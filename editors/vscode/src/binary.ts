/** Finding the `ferry` program. */

import { accessSync, constants, statSync } from "node:fs";
import { homedir } from "node:os";
import * as path from "node:path";
import * as vscode from "vscode";
import { inert } from "./text";
import { setting } from "./ui";

/** The program that `ferry.path` names; without that, the first on PATH or in Cargo's folder. */
export function findBinary(): string | undefined {
  const name = configured().replace(/^~(?=\/)/, homedir()) || "ferry";
  const cargo = path.join(process.env.CARGO_HOME ?? path.join(homedir(), ".cargo"), "bin");
  const folders = name.includes("/")
    ? [vscode.workspace.workspaceFolders?.[0]?.uri.fsPath ?? homedir()]
    : [...(process.env.PATH ?? "").split(path.delimiter), cargo].filter((it) =>
        path.isAbsolute(it),
      );
  return folders.map((folder) => path.resolve(folder, name)).find(isProgram);
}

/** Says that there is no program, and offers the ways out. */
export async function reportMissingBinary(): Promise<void> {
  const message = configured()
    ? `Ferry cannot start: the setting ferry.path names ${configured()}, which is not a program.`
    : "Ferry cannot start: the ferry program is not on PATH or in ~/.cargo/bin.";
  const [locate, install] = ["Locate It…", "How to Install"];
  const choice = await vscode.window.showErrorMessage(inert(message), locate, install);
  if (choice === locate) await locateBinary();
  if (choice === install) await vscode.commands.executeCommand("ferry.help.start");
}

/** Lets the person point at the program. */
export async function locateBinary(): Promise<void> {
  const [file] = (await vscode.window.showOpenDialog({ title: "Locate the ferry Program" })) ?? [];
  if (file) await vscode.workspace.getConfiguration("ferry").update("path", file.fsPath, true);
}

function configured(): string {
  return setting("path").trim();
}

function isProgram(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}
