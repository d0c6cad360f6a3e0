/** A proposal in the diff editor: opening it at a hunk, and telling which hunk the person is at. */

import * as path from "node:path";
import * as vscode from "vscode";
import { byRisk } from "./order";
import type { Projects } from "./projects";
import type { AtLevel, Hunk, PlacedHunk, Proposal, ProposedFile, Selection } from "./protocol";
import type { Server } from "./server";
import { strideName } from "./text";
import type { Pane } from "./views/pane";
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
  /** The last of those. It wins where a hunk that only removes lines starts on another's line. */
  private latest: string | undefined;

  constructor(
    private readonly server: Server,
    private readonly projects: Projects,
    private readonly pane: Pane,
  ) {}

  /** Every proposed hunk of a project, in the order of review. */
  places(root: string): Place[] {
    const proposals = this.projects.get(root)?.proposals ?? [];
    return proposals.flatMap((proposal) =>
      this.projects.order.sorted(root, proposal, placesOf(root, proposal)),
    );
  }

  /** The first pending hunk of `selection`, or else its first. */
  find(selection: Selection): Place | undefined {
    const places = this.places(selection.root).filter((place) => includes(selection, place));
    return places.find(({ hunk }) => isPending(hunk)) ?? places[0];
  }

  async open(place: Place): Promise<void> {
    this.latest = place.hunk.id;
    await this.openFile(place, place.hunk.new.start);
    this.visited.add(place.hunk.id);
  }

  /** Opens any line of a proposed crate, in a hunk or not. */
  async openLine(uri: vscode.Uri, line: number): Promise<void> {
    const place = this.all().find(({ file }) => file.result === uri.fsPath);
    if (place) return this.openFile(place, line);
    const selection = new vscode.Range(line, 0, line, 0);
    await vscode.window.showTextDocument(uri, { selection, viewColumn: this.pane.mainColumn });
  }

  /** Opens a proposal's summary as a rendered page. */
  async openSummary({ root, level }: AtLevel): Promise<void> {
    const summary = await this.server.execute("ferry.showSummary", { root, level });
    await vscode.commands.executeCommand(
      "vscode.openWith",
      vscode.Uri.file(summary.path),
      "vscode.markdown.preview.editor",
      { viewColumn: this.pane.mainColumn, preview: true },
    );
  }

  /** Opens a hunk that the server has just named, and that the views may not know of yet. */
  async reveal(selection: Selection): Promise<void> {
    const { root, level } = selection;
    const proposal = await this.projects.proposal({ root, level });
    const places = placesOf(root, proposal).filter((it) => includes(selection, it));
    const compare = byRisk(proposal);
    places.sort((a, b) => compare(a.hunk, b.hunk));
    const pending = places.filter(({ hunk }) => isPending(hunk));
    // A level inside a stride starts with its own hunks.
    const own = pending.find(({ hunk }) => level !== proposal.level && hunk.group === level);
    const place = own ?? pending[0] ?? places[0];
    if (place) await this.open(place);
  }

  /**
   * If `selection` is one hunk of the active file, gives the line in it that words are about: the
   * cursor's, or else the hunk's first, to which the cursor then moves.
   */
  moveInto(selection: Selection): { uri: vscode.Uri; line: number } | undefined {
    const editor = vscode.window.activeTextEditor;
    const cursor = this.cursor();
    const hunk = this.shown().find((place) => includes(selection, place))?.hunk;
    if (!editor || cursor === undefined || !hunk || selection.hunks?.join() !== hunk.id)
      return undefined;
    const line = holds(hunk.new.start, hunk.new.end, cursor) ? cursor : hunk.new.start;
    this.latest = hunk.id;
    editor.selection = new vscode.Selection(line, 0, line, 0);
    return { uri: editor.document.uri, line };
  }

  /** The hunk that holds a line of a document. */
  async hunkAt(uri: vscode.Uri, line: number): Promise<Selection | undefined> {
    const hunk = await this.placedAt(uri, line);
    return hunk && selectionOf(hunk, hunk.id);
  }

  /** That line itself, or its hunk where the proposed file does not have the line. */
  async lineAt(uri: vscode.Uri, line: number): Promise<Selection | undefined> {
    const hunk = await this.placedAt(uri, line);
    if (!hunk) {
      const place = this.all().find(({ file }) => file.result === uri.fsPath);
      return place && { ...wholeLevel(place), hunks: [`${place.file.file}:${line + 1}`] };
    }
    const isProposed = hunk.side === "result" && hunk.added !== "";
    return selectionOf(hunk, isProposed ? `${hunk.path}:${line + 1}` : hunk.id);
  }

  /** The hunks of the file in the active tab, if that is a proposal's. */
  shown(): Place[] {
    const tab = vscode.window.tabGroups.activeTabGroup.activeTab;
    return tab ? this.all().filter(({ file }) => shows(tab, file)) : [];
  }

  /** The proposal whose file or summary is in the active tab. */
  level(): Selection | undefined {
    const file = fileOf(vscode.window.tabGroups.activeTabGroup.activeTab);
    const place =
      this.shown()[0] ?? this.all().find(({ proposal }) => file && proposal.summary === file);
    return place && wholeLevel(place);
  }

  /** The hunk that holds the cursor in the active tab's proposed text, or the file that it removes. */
  atCursor(): Place | undefined {
    const shown = this.shown();
    const line = this.cursor();
    if (line === undefined) return undefined;
    const here = shown.filter(
      ({ file, hunk }) => file.change === "removed" || holds(hunk.new.start, hunk.new.end, line),
    );
    return here.find(({ hunk }) => hunk.id === this.latest) ?? here[0];
  }

  /** The cursor's line, if it is in the file that has the active tab's lenses. */
  cursor(): number | undefined {
    const editor = vscode.window.activeTextEditor;
    const [place] = this.shown();
    const isThere = place && editor?.document.uri.fsPath === pathOf(place.file);
    return isThere ? editor.selection.active.line : undefined;
  }

  /** Whether the active tab has the file of `place`, even if its proposal has landed since. */
  isAt({ file }: Place): boolean {
    const tab = vscode.window.tabGroups.activeTabGroup.activeTab;
    return tab !== undefined && shows(tab, file);
  }

  /** Closes the tabs of a proposal that is no more. */
  async close({ files, summary }: Proposal): Promise<void> {
    const isOwn = (tab: vscode.Tab): boolean =>
      files.some((file) => shows(tab, file)) || (summary !== undefined && fileOf(tab) === summary);
    const { tabGroups } = vscode.window;
    if (tabGroups.activeTabGroup.tabs.every(isOwn)) await this.pane.close();
    await tabGroups.close(tabGroups.all.flatMap((group) => group.tabs).filter(isOwn), true);
  }

  /** A new or removed file opens alone, as half of its diff would be blank. */
  private async openFile({ root, proposal, file }: Place, line: number): Promise<void> {
    const begins = this.shown().length === 0;
    this.projects.order.hold(root, proposal);
    const selection = new vscode.Range(line, 0, line, 0);
    const options = { selection, viewColumn: this.pane.mainColumn };
    const shown = vscode.Uri.file(pathOf(file));
    if (file.change === "modified") {
      const { stride, level, name } = proposal;
      const levels = stride ? strideName(stride) : `${level} ${name}`;
      const title = `${path.posix.basename(file.file)} (${levels})`;
      const base = vscode.Uri.file(file.base);
      await vscode.commands.executeCommand("vscode.diff", base, shown, title, options);
    } else {
      await vscode.commands.executeCommand("vscode.open", shown, options);
    }
    if (begins) this.pane.offer();
  }

  private all(): Place[] {
    return this.projects.all.flatMap(({ root }) => this.places(root));
  }

  private async placedAt(uri: vscode.Uri, line: number): Promise<PlacedHunk | undefined> {
    const hunks = await this.server.request("ferry/hunks", { uri: uri.toString() });
    const here = hunks.filter(({ range }) => holds(range.start.line, range.end.line, line));
    return here.find(({ id }) => id === this.latest) ?? here[0];
  }
}

function placesOf(root: string, proposal: Proposal): Place[] {
  return proposal.files.flatMap((file) =>
    file.hunks.map((hunk) => ({ root, proposal, file, hunk })),
  );
}

/** A level inside a stride stands for the hunks up to that level, which accepting it keeps. */
export function includes({ level, hunks = [] }: Selection, { proposal, hunk }: Place): boolean {
  const { stride = [proposal.level] } = proposal;
  if (!stride.includes(level)) return false;
  if (hunks.length > 0) return hunks.includes(hunk.id) || hunks.includes(hunk.path);
  return !hunk.group || stride.indexOf(hunk.group) <= stride.indexOf(level);
}

/** The view file that has a file's hunks and their lenses. Only the base has a removed file. */
export function pathOf({ base, result, change }: ProposedFile): string {
  return change === "removed" ? base : result;
}

export function wholeLevel({ root, proposal }: Pick<Place, "root" | "proposal">): Selection {
  return { root, level: proposal.level, proposal: proposal.proposal };
}

/** Whether a hunk with these lines is the one at `line`. One with no lines stands on the next. */
function holds(start: number, end: number, line: number): boolean {
  return line === start || (line > start && line < end);
}

/** The file of a tab that is no diff. */
function fileOf(tab: vscode.Tab | undefined): string | undefined {
  const input = tab?.input;
  const isFile = input instanceof vscode.TabInputText || input instanceof vscode.TabInputCustom;
  return isFile ? input.uri.fsPath : undefined;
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
