/** Using what the cases run: counterparts, coverage, inputs for a line, and a failure's suspects. */

import * as vscode from "vscode";
import { debugInTerminal } from "../debugger";
import type { DiffEditor } from "../diffEditor";
import type { Projects } from "../projects";
import type { AtCase, AtLevel, Suspect, Suspects, View } from "../protocol";
import type { Server } from "../server";
import { headline, inert, sentence } from "../text";
import { attempt, choose, type Handlers, report, tell } from "../ui";
import type { Cases } from "../views/cases";
import type { Pane } from "../views/pane";
import { type Given, targetOf } from "../views/tree";

/** A case's row gives its item, and the button on its failure gives that inside an object. */
type GivenCase = vscode.TestItem | { test: vscode.TestItem } | undefined;

export function evidenceCommands(
  server: Server,
  projects: Projects,
  { editor, pane, cases }: { editor: DiffEditor; pane: Pane; cases: Cases },
): Handlers {
  async function reach(): Promise<void> {
    const active = vscode.window.activeTextEditor;
    const project = projects.active;
    if (!active || !project)
      throw new Error("no file of the crate is open\nhint: put the cursor on a line of Rust");
    const line = { path: active.document.uri.fsPath, line: active.selection.active.line };
    report(await server.execute("ferry.reach", { root: project.root, ...line }));
  }

  async function showCoverage(given: Given<AtLevel>): Promise<void> {
    const at = targetOf(given) ?? editor.level();
    const project = await projects.choose(at);
    if (!project) return;
    await cases.coverage.show({ root: project.root, level: at?.level });
    await vscode.commands.executeCommand("workbench.view.extension.test");
  }

  async function failingCase(given: GivenCase): Promise<AtCase | undefined> {
    if (given) return cases.caseOf("test" in given ? given.test : given);
    const project = await projects.choose();
    if (!project) return undefined;
    const all = await server.request("ferry/cases", { root: project.root });
    const failing = await choose(
      all.filter(({ state }) => state === "failing"),
      {
        title: "Which Case?",
        none: "no case fails",
        item: ({ name, message }) => ({
          label: inert(name),
          description: inert(headline(message ?? "")),
        }),
      },
    );
    return failing && { root: project.root, case: failing.name };
  }

  /** The server answers with `ferry/didFindSuspects`, or else with an error message. */
  async function findCause(about: AtCase | undefined): Promise<void> {
    if (!about) return;
    await server.execute("ferry.showSuspects", about);
    tell(`Running the cases, to find why ${about.case} fails`);
  }

  async function offerSuspects({
    root,
    case: name,
    basis,
    suspects,
    debug,
  }: Suspects): Promise<void> {
    const items: (vscode.QuickPickItem & { suspect?: Suspect })[] = [
      ...suspects.map((suspect, index) => ({
        label: inert(`${index + 1}. ${suspect.name}`),
        detail: inert(suspect.text),
        suspect,
      })),
      { label: "", kind: vscode.QuickPickItemKind.Separator },
      { label: "$(debug-alt) Debug in a terminal", detail: inert(`ferry ${debug.join(" ")}`) },
    ];
    const item = await vscode.window.showQuickPick(items, {
      title: inert(`Suspects for ${name}`),
      placeHolder: sentence(basis),
      matchOnDetail: true,
      ignoreFocusOut: true,
    });
    if (!item) return;
    if (!item.suspect) return debugInTerminal(root, name, debug);
    const location = item.suspect.rust ?? item.suspect.c;
    if (location) await pane.openAt(vscode.Uri.parse(location.uri), location.range.start.line);
  }

  server.on("ferry/didFindSuspects", (found) => void attempt(() => offerSuspects(found)));
  server.intercept({
    "ferry.showCounterpart": ({ path, line }: View) => pane.openAt(vscode.Uri.file(path), line),
    "ferry.showSuspects": findCause,
  });
  return {
    "ferry.counterpart.toggle": () => pane.toggle(),
    "ferry.counterpart.open": ({ path, line }: View) => pane.openAt(vscode.Uri.file(path), line),
    "ferry.line.reach": reach,
    "ferry.show.coverage": showCoverage,
    "ferry.case.findCause": async (given: GivenCase) => findCause(await failingCase(given)),
  };
}
