/** A level's files under their own names, so that a diff does not take two levels for a rename. */

import { readFile } from "node:fs/promises";
import * as vscode from "vscode";

const SCHEME = "ferry";

/** The text that `source` has now, shown as `file`. */
export function snapshot(file: string, source: string): vscode.Uri {
  return vscode.Uri.from({
    scheme: SCHEME,
    path: `/${file}`,
    query: source,
    fragment: String(Date.now()),
  });
}

export function provideSnapshots(): vscode.Disposable {
  return vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
    provideTextDocumentContent: async ({ query: source }) =>
      vscode.workspace.decode(await readFile(source), { uri: vscode.Uri.file(source) }),
  });
}
