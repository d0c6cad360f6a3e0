/** Marks on lines of Rust: those that no case runs, and the hunk that a key would decide. */

import * as vscode from "vscode";
import type { DiffEditor } from "../diffEditor";
import type { Projects } from "../projects";

/** Draws the server's `not-run` hints, of which the editor itself shows only three dots. */
export function markLinesNotRun(gutterIconPath: vscode.Uri): vscode.Disposable {
  const color = new vscode.ThemeColor("ferry.notRunForeground");
  const line = vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    gutterIconPath,
    gutterIconSize: "contain",
    backgroundColor: new vscode.ThemeColor("ferry.notRunBackground"),
    overviewRulerColor: color,
    overviewRulerLane: vscode.OverviewRulerLane.Right,
  });
  const label = vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    after: { contentText: "no case runs this", color, fontStyle: "italic", margin: "0 0 0 2em" },
  });
  const draw = (): void => {
    for (const editor of vscode.window.visibleTextEditors) {
      const stretches = vscode.languages
        .getDiagnostics(editor.document.uri)
        .filter(({ source, code }) => source === "ferry" && code === "not-run")
        .map(({ range }) => wholeLines(range.start.line, endOf(range)));
      editor.setDecorations(line, stretches);
      editor.setDecorations(
        label,
        stretches.map(({ start }) => new vscode.Range(start, start)),
      );
    }
  };
  return vscode.Disposable.from(
    line,
    label,
    vscode.languages.onDidChangeDiagnostics(draw),
    vscode.window.onDidChangeVisibleTextEditors(draw),
  );
}

/** A new file's hunks touch each other, so nothing else shows where the one at the cursor ends. */
export function markCurrentHunk(projects: Projects, diffs: DiffEditor): vscode.Disposable {
  const bar = vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    borderColor: new vscode.ThemeColor("focusBorder"),
    borderStyle: "solid",
    borderWidth: "0 0 0 2px",
  });
  const draw = (): void => {
    const place = diffs.atCursor();
    const lines = place?.hunk.new;
    for (const editor of vscode.window.visibleTextEditors) {
      const isHere = lines && editor.document.uri.fsPath === place.file.result;
      editor.setDecorations(bar, isHere ? [wholeLines(lines.start, lines.end)] : []);
    }
  };
  return vscode.Disposable.from(
    bar,
    projects.onDidRead(draw),
    vscode.window.onDidChangeTextEditorSelection(draw),
    vscode.window.onDidChangeActiveTextEditor(draw),
    vscode.window.tabGroups.onDidChangeTabs(draw),
  );
}

/** The first line that lies wholly after `range`. */
function endOf({ end }: vscode.Range): number {
  return end.character === 0 ? end.line : end.line + 1;
}

/** The lines from `start` up to `end`, and at least one. */
function wholeLines(start: number, end: number): vscode.Range {
  return new vscode.Range(start, 0, Math.max(start, end - 1), 0);
}
