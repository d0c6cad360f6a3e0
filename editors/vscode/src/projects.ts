/** What the server last said about each project. Every view draws from here. */

import * as path from "node:path";
import * as vscode from "vscode";
import { Order } from "./order";
import type { Activity, AtLevel, Proposal, Status } from "./protocol";
import type { Server } from "./server";
import { strideOf } from "./text";
import { choose, setting } from "./ui";

/** How many lines of an agent's activity are kept. */
const MAX_ACTIVITY = 200;

export interface Project {
  readonly root: string;
  readonly name: string;
  status: Status;
  proposals: Proposal[];
  activity?: Activity;
}

export class Projects {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;
  private readonly read = new vscode.EventEmitter<void>();
  /** Fires after news that is more than progress or an agent's words, once it has been read. */
  readonly onDidRead = this.read.event;
  readonly order = new Order();
  private readonly byRoot = new Map<string, Project>();
  /** The projects whose proposals are being read. */
  private readonly reading = new Set<Project>();
  /** The projects whose proposals may have changed since they were last asked for. */
  private readonly stale = new Set<Project>();

  constructor(private readonly server: Server) {
    server.on("ferry/didChangeStatus", (status) => {
      this.update(status);
    });
    server.on("ferry/didAct", (activity) => {
      this.append(activity);
    });
    server.onDidChangeConnection((up) => {
      if (up) this.reload();
      else this.keepOnly([]);
    });
  }

  get all(): Project[] {
    return [...this.byRoot.values()].sort((a, b) => a.root.localeCompare(b.root));
  }

  get(root: string): Project | undefined {
    return this.byRoot.get(root);
  }

  /** The innermost project that holds the active editor's file. */
  get active(): Project | undefined {
    const file = vscode.window.activeTextEditor?.document.uri.fsPath;
    return this.all.findLast(({ root }) => file?.startsWith(root + path.sep));
  }

  /** The project that a command is about: the given one, the active one, or the person's pick. */
  async choose(given?: { root?: string }): Promise<Project | undefined> {
    return (
      this.get(given?.root ?? "") ??
      this.active ??
      choose(this.all, {
        title: "Which Project?",
        none: "no open folder has a ferry.toml\nhint: run “Ferry: Set Up This Folder”",
        item: ({ name, root }) => ({ label: name, description: root }),
      })
    );
  }

  /** Asks the server for the proposal of a level, or of the stride that holds it. */
  async proposal({ root, level }: AtLevel): Promise<Proposal> {
    const proposal = await this.server.request("ferry/proposal", { root, level });
    const status = this.get(root)?.status;
    return { ...proposal, stride: status && strideOf(status, level) };
  }

  /** Lists the hunks in their newest order, even where the person has begun to read them. */
  reorder(): void {
    this.order.release();
    this.order.update(this.all, setting("hunkOrder"));
    this.changed.fire();
  }

  /** Asks the server which projects there are. */
  reload(): void {
    this.server.request("ferry/status", {}).then((statuses) => {
      this.keepOnly(statuses.map(({ root }) => root));
      for (const status of statuses) this.update(status);
    }, this.server.logError);
  }

  private keepOnly(roots: string[]): void {
    for (const root of this.byRoot.keys()) if (!roots.includes(root)) this.byRoot.delete(root);
    this.changed.fire();
  }

  private update(status: Status): void {
    const known = this.get(status.root);
    // An answer and a notification can overtake each other.
    if (known && (status.revision ?? 0) < (known.status.revision ?? 0)) return;
    const stale = !known || !isMereProgress(known.status, status);
    const project = known ?? this.add(status);
    project.status = status;
    this.changed.fire();
    if (stale) void this.readProposals(project);
  }

  private add(status: Status): Project {
    const { root } = status;
    const project: Project = { root, name: path.basename(root), status, proposals: [] };
    this.byRoot.set(root, project);
    this.server.request("ferry/activity", { root }).then((activity) => {
      project.activity = activity ?? project.activity;
      this.changed.fire();
    }, this.server.logError);
    return project;
  }

  private append({ root, task, lines }: Activity): void {
    const project = this.get(root);
    if (!project) return;
    const earlier = project.activity?.task === task ? project.activity.lines : [];
    project.activity = { root, task, lines: [...earlier, ...lines].slice(-MAX_ACTIVITY) };
    this.changed.fire();
  }

  /** Reads until what it has read is current, however often the status changes meanwhile. */
  private async readProposals(project: Project): Promise<void> {
    this.stale.add(project);
    if (this.reading.has(project)) return;
    this.reading.add(project);
    while (this.stale.delete(project)) {
      const proposals = await Promise.all(
        project.status.proposals.map(({ level }) =>
          this.proposal({ root: project.root, level }).catch(this.server.logError),
        ),
      );
      project.proposals = proposals.filter((proposal) => proposal !== undefined);
      this.order.update(this.all, setting("hunkOrder"));
      this.changed.fire();
      this.read.fire();
    }
    this.reading.delete(project);
  }
}

/** Whether a step has only got further. Any other news may be about a proposal or its threads. */
function isMereProgress(before: Status, after: Status): boolean {
  const rest = (status: Status): string => JSON.stringify({ ...status, progress: null });
  return JSON.stringify(before) !== JSON.stringify(after) && rest(before) === rest(after);
}
