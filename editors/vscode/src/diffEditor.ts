/** A proposal in the diff editor: opening it at a hunk, and telling which hunk the person is at. */

import * as path from "node:path";
import * as vscode from "vscode";
import type { Projects } from "./projects";
import type { Hunk, Proposal, ProposedFile, Selection } from "./protocol";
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

  async open({ proposal, file, hunk }: Place): Promise<void> {
    const title = `${path.posix.basename(file.file)} (${proposal.level} ${proposal.name})`;
    const selection = new vscode.Range(hunk.new.start, 0, hunk.new.start, 0);
    const [base, result] = [vscode.Uri.file(file.base), vscode.Uri.file(file.result)];
    await vscode.commands.executeCommand("vscode.diff", base, result, title, { selection });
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

  /** The hunks of the file in the active tab, if that is a proposal's diff. */
  shown(): Place[] {
    const input = vscode.window.tabGroups.activeTabGroup.activeTab?.input;
    if (!(input instanceof vscode.TabInputTextDiff)) return [];
    const places = this.projects.all.flatMap(({ root }) => this.places(root));
    return places.filter(({ file }) => shows(input, file));
  }

  /** Closes the diffs of a proposal that is no more. */
  async close({ files }: Proposal): Promise<void> {
    const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
    const isOver = ({ input }: vscode.Tab): boolean =>
      input instanceof vscode.TabInputTextDiff && files.some((file) => shows(input, file));
    await vscode.window.tabGroups.close(tabs.filter(isOver), true);
  }
}

export function includes({ level, hunks = [] }: Selection, { proposal, hunk }: Place): boolean {
  return (
    proposal.level === level &&
    (hunks.length === 0 || hunks.includes(hunk.id) || hunks.includes(hunk.path))
  );
}

function shows(
  { original, modified }: vscode.TabInputTextDiff,
  { base, result }: ProposedFile,
): boolean {
  return original.fsPath === base && modified.fsPath === result;
}
