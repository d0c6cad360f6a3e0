/** Marks the hunks of a proposal that the person has decided, where their lenses stood. */

import * as vscode from "vscode";
import type { Projects } from "../projects";

export function markDecidedHunks(projects: Projects): vscode.Disposable {
  const marks = new Map([
    [true, mark("✓ accepted", "testing.iconPassed")],
    [false, mark("✗ rejected", "testing.iconFailed")],
  ]);
  const draw = (): void => {
    const files = projects.all.flatMap(({ proposals }) => proposals.flatMap(({ files }) => files));
    for (const editor of vscode.window.visibleTextEditors) {
      const hunks = files.find(({ result }) => result === editor.document.uri.fsPath)?.hunks ?? [];
      for (const [kept, decoration] of marks) {
        const lines = hunks.filter((hunk) => hunk.kept === kept).map((hunk) => hunk.new.start);
        editor.setDecorations(
          decoration,
          lines.map((line) => new vscode.Range(line, 0, line, 0)),
        );
      }
    }
  };
  return vscode.Disposable.from(
    ...marks.values(),
    projects.onDidChange(draw),
    vscode.window.onDidChangeVisibleTextEditors(draw),
  );
}

function mark(contentText: string, color: string): vscode.TextEditorDecorationType {
  return vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    after: { contentText, color: new vscode.ThemeColor(color), margin: "0 0 0 2em" },
  });
}
