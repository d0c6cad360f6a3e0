/** Setting up, starting, halting and taking back. */

import * as vscode from "vscode";
import type { Projects } from "../projects";
import type { AtLevel, InProject } from "../protocol";
import type { Server } from "../server";
import { inert, strideName, strideOf } from "../text";
import { choose, type Handlers, tell } from "../ui";
import { levelsOf } from "../views/ladder";
import { type Given, targetOf } from "../views/tree";

export function runCommands(server: Server, projects: Projects): Handlers {
  const plainly =
    (command: "ferry.pause" | "ferry.stop" | "ferry.refine") =>
    async (given: Given<InProject>): Promise<void> => {
      const project = await projects.choose(targetOf(given));
      if (project) tell((await server.execute(command, { root: project.root })).message);
    };

  async function start(given: Given<InProject>): Promise<void> {
    const project = await projects.choose(targetOf(given));
    if (project) await launch({ root: project.root });
  }

  /** Starts a run. If nothing names its agent, the person picks one of those that can be used. */
  async function launch(run: InProject & { until?: string }): Promise<void> {
    // An older `ferry` program has no such request. Starting reports any other failure.
    const { named, usable } = await server
      .request("ferry/agents", { root: run.root })
      .catch(() => ({ named: true, usable: [] }));
    let agent: string | undefined;
    if (!named && usable.length > 0) {
      const items: (vscode.QuickPickItem & { agent?: string })[] = [
        ...usable.map((name) => ({ label: inert(name), agent: name })),
        { label: "None", description: "only make the levels" },
      ];
      const item = await vscode.window.showQuickPick(items, { title: "Which Agent Translates?" });
      if (!item) return;
      agent = item.agent;
    }
    const { message } = await server.execute("ferry.start", { ...run, agent });
    if (named || agent) tell(message);
    else void vscode.window.showInformationMessage(inert(`Ferry: ${message}`));
  }

  async function setUp(): Promise<void> {
    const folders = (vscode.workspace.workspaceFolders ?? []).filter(
      ({ uri }) => !projects.get(uri.fsPath),
    );
    const folder = await choose(folders, {
      title: "Which Folder Has the C Program?",
      none: "there is no folder to set up\nhint: open one that has a C program and no ferry.toml",
      item: ({ name, uri }) => ({ label: name, description: uri.fsPath }),
    });
    if (!folder) return;
    const { path } = await server.execute("ferry.init", { root: folder.uri.fsPath });
    await vscode.window.showTextDocument(vscode.Uri.file(path));
  }

  async function runUpTo(given: Given<AtLevel>): Promise<void> {
    const at = await chooseLevel(projects, given, "Run Up to Which Level?");
    if (at) await launch({ root: at.root, until: at.level });
  }

  async function rollBack(given: Given<AtLevel>): Promise<void> {
    const at = await chooseLevel(projects, given, "Roll Back to Which Level?");
    if (!at) return;
    const [keep, redo] = [`Keep ${at.level}`, `Redo ${at.level} Too`];
    const status = projects.get(at.root)?.status;
    const stride = status && strideOf(status, at.level);
    const cut =
      stride && stride.at(-1) !== at.level
        ? `This cuts the stride ${strideName(stride)}, so you review what is left of it again. `
        : "";
    const detail = `${cut}The levels after it are translated again. “Ferry: Undo Last Decision” takes this back.`;
    const choice = await vscode.window.showWarningMessage(
      inert(`Roll back to ${at.level}?`),
      { modal: true, detail },
      keep,
      redo,
    );
    if (choice)
      tell((await server.execute("ferry.rollback", { ...at, redo: choice === redo })).message);
  }

  server.intercept({ "ferry.rollback": rollBack, "ferry.start": launch });
  return {
    "ferry.project.setUp": setUp,
    "ferry.run.start": start,
    "ferry.run.pause": plainly("ferry.pause"),
    "ferry.run.stop": plainly("ferry.stop"),
    "ferry.run.refine": plainly("ferry.refine"),
    "ferry.level.runUpTo": runUpTo,
    "ferry.level.rollBack": rollBack,
  };
}

/** The level that a command was given, or else the one that the person picks. */
export async function chooseLevel(
  projects: Projects,
  given: Given<AtLevel>,
  title: string,
): Promise<AtLevel | undefined> {
  const target = targetOf(given);
  if (target?.level) return { root: target.root, level: target.level };
  const project = await projects.choose(target);
  if (!project) return undefined;
  const level = await choose(levelsOf(project.status), {
    title,
    none: "there are no levels yet\nhint: start the migration, and Ferry plans them",
    item: ({ id, name, state }) => ({ label: inert(`${id} ${name}`), description: state }),
  });
  return level && { root: project.root, level: level.id };
}
