/** Opening diffs, logs and the report. */

import { readFile } from "node:fs/promises";
import * as vscode from "vscode";
import type { Projects } from "../projects";
import type { AtCase, AtLevel, InProject, Language } from "../protocol";
import type { Server } from "../server";
import { showChanges } from "../snapshots";
import { type Handlers, tell } from "../ui";
import { type Given, targetOf } from "../views/tree";
import { chooseLevel } from "./run";

const uri = (file: string): vscode.Uri => vscode.Uri.file(file);

export function showCommands(server: Server, projects: Projects): Handlers {
  async function showDiff(language: Language, given: Given<AtLevel>): Promise<void> {
    const at = await chooseLevel(projects, given, "Show Which Level?");
    if (!at) return;
    const { files } = await server.execute("ferry.showDiff", { ...at, language });
    const name = language === "c" ? "C" : "Rust";
    if (files.length === 0) {
      tell(`${at.level} changes no ${name}`);
      return;
    }
    await showChanges(`The ${name} that ${at.level} adds`, files);
  }

  async function showCase(about: AtCase): Promise<void> {
    const { expected, actual } = await server.execute("ferry.showCase", about);
    await vscode.commands.executeCommand(
      "vscode.diff",
      uri(expected),
      uri(actual),
      `${about.case}: C ↔ Rust`,
    );
  }

  async function showLog(given: Given<InProject>): Promise<void> {
    const project = await projects.choose(targetOf(given));
    if (!project) return;
    const log = await server.execute("ferry.showLog", { root: project.root });
    await vscode.window.showTextDocument(uri(log.path));
  }

  /** In a tab rather than a browser, which could not reach the file over a remote connection. */
  async function showReport(given: Given<InProject>): Promise<void> {
    const project = await projects.choose(targetOf(given));
    if (!project) return;
    const report = await server.execute("ferry.showReport", { root: project.root });
    const html = await readFile(report.path, "utf8");
    const panel = vscode.window.createWebviewPanel(
      "ferry.report",
      `Report: ${project.name}`,
      vscode.ViewColumn.Active,
      {
        enableFindWidget: true,
        localResourceRoots: [],
      },
    );
    panel.webview.html = html;
  }

  server.intercept({
    "ferry.showDiff": (at: AtLevel & { language: Language }) => showDiff(at.language, at),
    "ferry.showCase": showCase,
    "ferry.showReport": showReport,
    "ferry.showStatus": () => vscode.commands.executeCommand("workbench.view.extension.ferry"),
  });
  return {
    "ferry.level.showReduction": (given: Given<AtLevel>) => showDiff("c", given),
    "ferry.level.showTranslation": (given: Given<AtLevel>) => showDiff("rust", given),
    "ferry.show.log": showLog,
    "ferry.show.report": showReport,
  };
}
