/** Marks the hunks of a proposal that the person has decided, where their lenses stood. */

import * as vscode from "vscode";
import { pathOf } from "../diffEditor";
import type { Projects } from "../projects";
import { decisionOn } from "../text";

export function markDecidedHunks(projects: Projects): vscode.Disposable {
  const marks = new Map([
    ["accepted", mark("✓ accepted")],
    ["sent back", mark("↩ sent back")],
    ["dropped", mark("✗ dropped")],
  ]);
  const draw = (): void => {
    const files = projects.all.flatMap(({ proposals }) => proposals.flatMap(({ files }) => files));
    for (const editor of vscode.window.visibleTextEditors) {
      const hunks = files.find((file) => pathOf(file) === editor.document.uri.fsPath)?.hunks ?? [];
      for (const [decision, decoration] of marks) {
        const own = hunks.filter((hunk) => decisionOn(hunk) === decision);
        editor.setDecorations(
          decoration,
          own.map((hunk) => new vscode.Range(hunk.new.start, 0, hunk.new.start, 0)),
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

/** A mark brings its own background, since a diff's line may be green or red in any theme. */
function mark(words: string): vscode.TextEditorDecorationType {
  return vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    after: {
      contentText: `\u00a0${words}\u00a0`,
      color: new vscode.ThemeColor("badge.foreground"),
      backgroundColor: new vscode.ThemeColor("badge.background"),
      margin: "0 0 0 2em",
    },
  });
}
