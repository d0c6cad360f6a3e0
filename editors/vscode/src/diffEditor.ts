/** A proposal in the diff editor: opening it at a hunk, and telling which hunk the person is at. */

import * as path from "node:path";
import * as vscode from "vscode";
import type { Projects } from "./projects";
import type { Hunk, PlacedHunk, Proposal, ProposedFile, Selection } from "./protocol";
import type { Server } from "./server";
import { isPending } from "./views/proposals";

/** A hunk, with what it belongs to. */
export interface Place {
  root: string;
  proposal: Proposal;
  file: ProposedFile;
  hunk: Hunk;
}

export class DiffEditor {
  /** The ids of the hunks to which the person has been taken. */
  readonly visited = new Set<string>();

  constructor(
    private readonly server: Server,
    private readonly projects: Projects,
  ) {}

  /** Every proposed hunk of a project, in the order of review. */
  places(root: string): Place[] {
    const proposals = this.projects.get(root)?.proposals ?? [];
    return proposals.flatMap((proposal) => placesOf(root, proposal));
  }

  /** The first pending hunk of `selection`, or else its first. */
  find(selection: Selection): Place | undefined {
    const places = this.places(selection.root).filter((place) => includes(selection, place));
    return places.find(({ hunk }) => isPending(hunk)) ?? places[0];
  }

  /** A new or removed file opens alone, as half of its diff would be blank. */
  async open({ proposal, file, hunk }: Place): Promise<void> {
    const options = { selection: new vscode.Range(hunk.new.start, 0, hunk.new.start, 0) };
    const shown = vscode.Uri.file(pathOf(file));
    if (file.change === "modified") {
      const title = `${path.posix.basename(file.file)} (${proposal.level} ${proposal.name})`;
      const base = vscode.Uri.file(file.base);
      await vscode.commands.executeCommand("vscode.diff", base, shown, title, options);
    } else {
      await vscode.commands.executeCommand("vscode.open", shown, options);
    }
    this.visited.add(hunk.id);
  }

  /** Opens a hunk that the server has just named, and that the views may not know of yet. */
  async reveal(selection: Selection): Promise<void> {
    const { root, level } = selection;
    const proposal = await this.server.request("ferry/proposal", { root, level });
    const place = placesOf(root, proposal).find((it) => includes(selection, it));
    if (place) await this.open(place);
  }

  /**
   * Opens an empty thread in the hunk, if its file is the active one: on the cursor's line, or on
   * the hunk's first if the cursor is elsewhere.
   */
  async startComment({ file, hunk }: Place): Promise<boolean> {
    const editor = vscode.window.activeTextEditor;
    if (editor?.document.uri.fsPath !== pathOf(file)) return false;
    const cursor = editor.selection.active.line;
    const line = hunk.new.start <= cursor && cursor < hunk.new.end ? cursor : hunk.new.start;
    editor.selection = new vscode.Selection(line, 0, line, 0);
    await vscode.commands.executeCommand("workbench.action.addComment");
    return true;
  }

  /** The hunk that holds a line of a document. */
  async hunkAt(uri: vscode.Uri, line: number): Promise<Selection | undefined> {
    const hunk = await this.placedAt(uri, line);
    return hunk && selectionOf(hunk, hunk.id);
  }

  /** That line itself, or its hunk where the proposed file does not have the line. */
  async lineAt(uri: vscode.Uri, line: number): Promise<Selection | undefined> {
    const hunk = await this.placedAt(uri, line);
    if (!hunk) return undefined;
    const isProposed = hunk.side === "result" && hunk.added !== "";
    return selectionOf(hunk, isProposed ? `${hunk.path}:${line + 1}` : hunk.id);
  }

  /** The hunks of the file in the active tab, if that is a proposal's. */
  shown(): Place[] {
    const places = this.projects.all.flatMap(({ root }) => this.places(root));
    return places.filter((place) => this.isAt(place));
  }

  /** Whether the active tab has the file of `place`, even if its proposal has landed since. */
  isAt({ file }: Place): boolean {
    const tab = vscode.window.tabGroups.activeTabGroup.activeTab;
    return tab !== undefined && shows(tab, file);
  }

  /** Closes the tabs of a proposal that is no more. */
  async close({ files }: Proposal): Promise<void> {
    const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
    await vscode.window.tabGroups.close(
      tabs.filter((tab) => files.some((file) => shows(tab, file))),
      true,
    );
  }

  private async placedAt(uri: vscode.Uri, line: number): Promise<PlacedHunk | undefined> {
    const hunks = await this.server.request("ferry/hunks", { uri: uri.toString() });
    return hunks.find(
      ({ range: { start, end } }) => line === start.line || (line > start.line && line < end.line),
    );
  }
}

function placesOf(root: string, proposal: Proposal): Place[] {
  return proposal.files.flatMap((file) =>
    file.hunks.map((hunk) => ({ root, proposal, file, hunk })),
  );
}

export function includes({ level, hunks = [] }: Selection, { proposal, hunk }: Place): boolean {
  return (
    proposal.level === level &&
    (hunks.length === 0 || hunks.includes(hunk.id) || hunks.includes(hunk.path))
  );
}

/** The view file that has a file's hunks and their lenses. Only the base has a removed file. */
export function pathOf({ base, result, change }: ProposedFile): string {
  return change === "removed" ? base : result;
}

function selectionOf({ root, level, proposal }: PlacedHunk, name: string): Selection {
  return { root, level, proposal, hunks: [name] };
}

function shows({ input }: vscode.Tab, file: ProposedFile): boolean {
  if (input instanceof vscode.TabInputText) return input.uri.fsPath === pathOf(file);
  return (
    input instanceof vscode.TabInputTextDiff &&
    input.original.fsPath === file.base &&
    input.modified.fsPath === file.result
  );
}
