/** The pane beside the editor, with the C of the Rust at the cursor, or the Rust of the C. */

import * as vscode from "vscode";
import type { Location } from "vscode-languageclient";
import type { Projects } from "../projects";
import type { Counterpart } from "../protocol";
import type { Server } from "../server";
import { sourceOf } from "../snapshots";
import { setting, tell } from "../ui";

/** How long the cursor has to rest before the pane follows it, in milliseconds. */
const REST = 80;

/** The share of the width that the pane gets when it splits the editor. */
const WIDTH = 0.44;

/** A line that may lead up to a function: a blank, a comment, an attribute or an `impl`. */
const PREAMBLE = /^\s*($|\/\/|\/\*|\*|#\[|impl\b)/;

const { tabGroups } = vscode.window;

export class Pane implements vscode.Disposable {
  private readonly highlight = vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    backgroundColor: new vscode.ThemeColor("ferry.counterpartBackground"),
    overviewRulerColor: new vscode.ThemeColor("editorOverviewRuler.rangeHighlightForeground"),
  });
  /** Fades the pane while the code at the cursor has no counterpart. */
  private readonly faded = vscode.window.createTextEditorDecorationType({ opacity: "0.35" });
  private readonly listeners: vscode.Disposable;
  private isFollowing = false;
  /** The person has switched the pane off, so a review does not bring it back. */
  private isDeclined = false;
  private shown: { uri: string; column: vscode.ViewColumn; lines?: vscode.Range } | undefined;
  private known: { key: string; counterparts: Counterpart[] } | undefined;
  private timer: NodeJS.Timeout | undefined;
  private work: Promise<void> = Promise.resolve();

  constructor(
    private readonly server: Server,
    projects: Projects,
  ) {
    const follow = (): void => {
      this.followSoon();
    };
    this.listeners = vscode.Disposable.from(
      vscode.window.onDidChangeTextEditorSelection(follow),
      vscode.window.onDidChangeActiveTextEditor(follow),
      tabGroups.onDidChangeTabs(follow),
      projects.onDidRead(() => {
        this.known = undefined;
        this.followSoon();
      }),
    );
  }

  /** The column for the code under review: the active one, unless that is the pane's. */
  get mainColumn(): vscode.ViewColumn {
    const other = tabGroups.all.find(({ viewColumn }) => viewColumn !== this.shown?.column);
    return this.hasFocus() && other ? other.viewColumn : vscode.ViewColumn.Active;
  }

  async toggle(): Promise<void> {
    this.isDeclined = this.isFollowing;
    if (this.isFollowing) return this.close();
    this.isFollowing = true;
    await this.enqueue(() => this.follow());
    if (!this.shown) tell("Nothing here has a counterpart; the pane opens where something does");
  }

  /** Opens the pane for a review that begins, unless the person does not want it. */
  offer(): void {
    if (this.isDeclined || !setting("counterpartInReview")) return;
    this.isFollowing = true;
    this.followSoon();
  }

  /** Puts the cursor on a line of a file, and shows its counterpart beside it. */
  async openAt(uri: vscode.Uri, line: number): Promise<void> {
    const selection = new vscode.Range(line, 0, line, 0);
    const active = vscode.window.activeTextEditor;
    if (active && sourceOf(active.document.uri).fsPath === uri.fsPath && !this.hasFocus()) {
      active.selection = new vscode.Selection(selection.start, selection.end);
      active.revealRange(selection, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
    } else {
      await vscode.window.showTextDocument(uri, { selection, viewColumn: this.mainColumn });
    }
    this.isFollowing = true;
    await this.enqueue(() => this.follow());
  }

  /** Closes the pane, unless the person has edited what it shows. */
  close(): Promise<void> {
    this.isFollowing = false;
    return this.enqueue(async () => {
      const tab = this.tab();
      this.forget();
      if (tab && !tab.isDirty) await tabGroups.close(tab, true);
    });
  }

  dispose(): void {
    clearTimeout(this.timer);
    vscode.Disposable.from(this.listeners, this.highlight, this.faded).dispose();
  }

  private followSoon(): void {
    if (!this.isFollowing) return;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      // Closing every editor also closes a pane that is only on its way.
      if (tabGroups.all.every(({ tabs }) => tabs.length === 0)) void this.close();
      else void this.enqueue(() => this.follow());
    }, REST);
  }

  /** Does one thing at a time, since two at once would each split the editor. */
  private enqueue(action: () => Promise<void>): Promise<void> {
    this.work = this.work.then(action).catch(this.server.logError);
    return this.work;
  }

  private async follow(): Promise<void> {
    if (this.shown && !this.tab()) {
      // The person has closed the pane, or the editor that it stood beside.
      this.isFollowing = false;
      this.forget();
    }
    const source = vscode.window.activeTextEditor;
    if (!this.isFollowing || !source) return;
    // A comment's form and the output panel count as editors too.
    const uri = sourceOf(source.document.uri);
    if (uri.scheme !== "file") return;
    if (this.hasFocus()) {
      this.editor()?.setDecorations(this.faded, []);
      return;
    }
    const counterparts = await this.counterparts(uri, source.document.version);
    if (source !== vscode.window.activeTextEditor) return;
    const found = counterpartAt(counterparts, source.document, source.selection.active.line);
    if (found) await this.show(found.location);
    else this.fade();
  }

  private async counterparts(uri: vscode.Uri, version: number): Promise<Counterpart[]> {
    const key = `${uri.toString()} ${version}`;
    if (this.known?.key === key) return this.known.counterparts;
    const counterparts = await this.server.request("ferry/counterparts", { uri: uri.toString() });
    this.known = { key, counterparts };
    return counterparts;
  }

  private async show({ uri: name, range: { start, end } }: Location): Promise<void> {
    const uri = vscode.Uri.parse(name);
    const lines = new vscode.Range(start.line, 0, Math.max(start.line, end.line - 1), 0);
    const before = this.shown?.uri === uri.toString() ? this.shown.lines : undefined;
    const editor = (before && this.editor()) ?? (await this.open(uri, lines.start));
    const column = editor.viewColumn ?? vscode.ViewColumn.Two;
    this.shown = { uri: uri.toString(), column, lines };
    editor.setDecorations(this.faded, []);
    editor.setDecorations(this.highlight, [lines]);
    // Within one function the pane stays where the person has scrolled it.
    if (before?.isEqual(lines)) return;
    editor.revealRange(lines.with({ end: lines.start }), vscode.TextEditorRevealType.AtTop);
  }

  private async open(uri: vscode.Uri, at: vscode.Position): Promise<vscode.TextEditor> {
    const splits = tabGroups.all.length === 1;
    const editor = await vscode.window.showTextDocument(uri, {
      viewColumn: this.shown?.column ?? vscode.ViewColumn.Beside,
      preserveFocus: true,
      preview: true,
      selection: new vscode.Range(at, at),
    });
    if (splits) await narrow();
    return editor;
  }

  private fade(): void {
    const editor = this.editor();
    editor?.setDecorations(this.highlight, []);
    editor?.setDecorations(this.faded, [new vscode.Range(0, 0, editor.document.lineCount, 0)]);
  }

  private forget(): void {
    this.shown = undefined;
    for (const editor of vscode.window.visibleTextEditors) {
      editor.setDecorations(this.highlight, []);
      editor.setDecorations(this.faded, []);
    }
  }

  private hasFocus(): boolean {
    return tabGroups.activeTabGroup.viewColumn === this.shown?.column;
  }

  private tab(): vscode.Tab | undefined {
    const group = tabGroups.all.find(({ viewColumn }) => viewColumn === this.shown?.column);
    return group?.tabs.find(
      ({ input }) =>
        input instanceof vscode.TabInputText && input.uri.toString() === this.shown?.uri,
    );
  }

  private editor(): vscode.TextEditor | undefined {
    return vscode.window.visibleTextEditors.find(
      ({ document, viewColumn }) =>
        viewColumn === this.shown?.column && document.uri.toString() === this.shown?.uri,
    );
  }
}

/** Leaves most of a new split to the code under review, whose lenses are long. */
async function narrow(): Promise<void> {
  const layout = await vscode.commands.executeCommand<object>("vscode.getEditorLayout");
  const groups = [{ size: 1 - WIDTH }, { size: WIDTH }];
  await vscode.commands.executeCommand("vscode.setEditorLayout", { ...layout, groups });
}

/** The surest counterpart of the function that holds a line, or that the line introduces. */
function counterpartAt(
  counterparts: Counterpart[],
  document: vscode.TextDocument,
  cursor: number,
): Counterpart | undefined {
  for (let line = cursor; line < document.lineCount; line++) {
    const found = counterparts.find(
      ({ range }) => range.start.line <= line && line < range.end.line,
    );
    if (found || !PREAMBLE.test(document.lineAt(line).text)) return found;
  }
  return undefined;
}
