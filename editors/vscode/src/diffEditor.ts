/** A proposal in the diff editor: opening it at a hunk, and telling which hunk the person is at. */

import * as path from "node:path";
import * as vscode from "vscode";
import type { Projects } from "./projects";
import type { Hunk, Proposal, ProposedFile, Selection } from "./protocol";
import type { Server } from "./server";
import { isPending } from "./views/proposals";

/** The most lines of a hunk that stand above a new comment on it. */
const LINES_ABOVE_COMMENT = 10;

/** A hunk, with what it belongs to. */
export interface Place {
  root: string;
  proposal: Proposal;
  file: ProposedFile;
  hunk: Hunk;
}

export class DiffEditor {
  constructor(
    private readonly server: Server,
    private readonly projects: Projects,
  ) {}

  /** Every proposed hunk of a project, in the order of review. */
  places(root: string): Place[] {
    const proposals = this.projects.get(root)?.proposals ?? [];
    return proposals.flatMap((proposal) =>
      proposal.files.flatMap((file) => file.hunks.map((hunk) => ({ root, proposal, file, hunk }))),
    );
  }

  /** The first pending hunk of `selection`, or else its first. */
  find(selection: Selection): Place | undefined {
    const places = this.places(selection.root).filter((place) => includes(selection, place));
    return places.find(({ hunk }) => isPending(hunk)) ?? places[0];
  }

  /** A new file opens alone, as half of its diff would be blank. */
  async open({ proposal, file, hunk }: Place): Promise<void> {
    const title = `${path.posix.basename(file.file)} (${proposal.level} ${proposal.name})`;
    const options = { selection: new vscode.Range(hunk.new.start, 0, hunk.new.start, 0) };
    const [base, result] = [vscode.Uri.file(file.base), vscode.Uri.file(file.result)];
    if (file.change === "added")
      await vscode.commands.executeCommand("vscode.open", result, options);
    else await vscode.commands.executeCommand("vscode.diff", base, result, title, options);
  }

  /** Opens an empty thread under the hunk, with the cursor in it, if its file is the active one. */
  async startComment({ file, hunk }: Place): Promise<boolean> {
    const editor = vscode.window.activeTextEditor;
    if (editor?.document.uri.fsPath !== file.result) return false;
    const { start, end } = hunk.new;
    const line = Math.max(start, Math.min(end, start + LINES_ABOVE_COMMENT) - 1);
    editor.selection = new vscode.Selection(line, 0, line, 0);
    await vscode.commands.executeCommand("workbench.action.addComment");
    return true;
  }

  /** The hunk that holds a line of a document. */
  async hunkAt(uri: vscode.Uri, line: number): Promise<Selection | undefined> {
    const hunks = await this.server.request("ferry/hunks", { uri: uri.toString() });
    const hunk = hunks.find(
      ({ range: { start, end } }) => line === start.line || (line > start.line && line < end.line),
    );
    return (
      hunk && { root: hunk.root, level: hunk.level, proposal: hunk.proposal, hunks: [hunk.id] }
    );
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
}

export function includes({ level, hunks = [] }: Selection, { proposal, hunk }: Place): boolean {
  return (
    proposal.level === level &&
    (hunks.length === 0 || hunks.includes(hunk.id) || hunks.includes(hunk.path))
  );
}

function shows({ input }: vscode.Tab, { base, result }: ProposedFile): boolean {
  if (input instanceof vscode.TabInputText) return input.uri.fsPath === result;
  return (
    input instanceof vscode.TabInputTextDiff &&
    input.original.fsPath === base &&
    input.modified.fsPath === result
  );
}
