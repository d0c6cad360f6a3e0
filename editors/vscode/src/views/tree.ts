/** A sidebar view that is a function of the projects. */

import * as vscode from "vscode";
import type { Project, Projects } from "../projects";
import type { InProject } from "../protocol";
import { count, inert } from "../text";
import { icon } from "../ui";

/** A row. A command in its menu gets the row itself, and reads what it is about from `target`. */
export interface Row<Target extends InProject = InProject> extends Readonly<vscode.TreeItem> {
  target: Target;
  children?: Row[];
}

/** What a view shows of one project. */
export interface Section {
  rows: Row[];
  /** Stands beside the view's title, or beside the project's name where there are several. */
  summary?: string;
  /** How many things wait for the person, and what one of them is called. */
  waiting?: { amount: number; noun: string };
  /** The row to scroll to, whenever it becomes another one. */
  current?: Row;
}

export function createTree(
  id: string,
  projects: Projects,
  draw: (project: Project) => Section,
): vscode.Disposable {
  const changed = new vscode.EventEmitter<void>();
  let rows: Row[] = [];
  const view = vscode.window.createTreeView<Row>(id, {
    treeDataProvider: {
      onDidChangeTreeData: changed.event,
      getChildren: (row) => (row ? row.children : rows),
      // Only rows at the top are ever revealed.
      getParent: () => undefined,
      getTreeItem: (row) => Object.assign(new vscode.TreeItem(""), row),
    },
  });
  let [current, revealed]: (string | undefined)[] = [];
  const reveal = (): void => {
    const row = rows.find(({ id }) => id !== undefined && id === current);
    // Revealing in a hidden view would open it.
    if (!row || !view.visible || current === revealed) return;
    revealed = current;
    view.reveal(row, { select: false }).then(undefined, () => (revealed = undefined));
  };
  const following = projects.onDidChange(() => {
    const sections = projects.all.map((project) => ({ project, ...draw(project) }));
    const only = sections.length === 1 ? sections[0] : undefined;
    const waiting = sections.reduce((sum, section) => sum + (section.waiting?.amount ?? 0), 0);
    view.description = inert(only?.summary ?? "");
    // The activity bar's icon joins the tooltips of all the views, so each names its own things.
    const noun = sections[0]?.waiting?.noun;
    view.badge = { value: waiting, tooltip: noun && waiting > 0 ? count(waiting, noun) : "" };
    const next =
      only?.rows ?? sections.filter((section) => section.rows.length > 0).map(projectRow);
    // Redrawing closes the tooltip that the person is reading.
    if (JSON.stringify(next) === JSON.stringify(rows)) return;
    rows = next;
    changed.fire();
    current = only?.current?.id;
    reveal();
  });
  return vscode.Disposable.from(following, view.onDidChangeVisibility(reveal), view, changed);
}

/** What a command is about, whether a row's menu or anything else called it. */
export function targetOf<Target extends InProject>(given: Given<Target>): Target | undefined {
  if (given && "target" in given) return given.target;
  return given && "root" in given ? given : undefined;
}

/** A command's argument: a row, the target itself, an editor's file, or nothing from the palette. */
export type Given<Target extends InProject> = Row<Target> | Target | vscode.Uri | undefined;

/** A row's click. */
export function click(command: string, target: InProject): vscode.Command {
  return { title: "Open", command, arguments: [target] };
}

function projectRow({ project, rows, summary }: Section & { project: Project }): Row {
  return {
    id: project.root,
    label: project.name,
    description: summary,
    tooltip: project.root,
    iconPath: icon("root-folder"),
    contextValue: project.status.running ? "project running" : "project idle",
    collapsibleState: vscode.TreeItemCollapsibleState.Expanded,
    target: { root: project.root },
    children: rows,
  };
}
