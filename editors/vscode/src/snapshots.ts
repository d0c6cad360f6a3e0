/** A level's files under their own names, so that a diff does not take two levels for a rename. */

import { readFile } from "node:fs/promises";
import * as vscode from "vscode";
import type { Pair } from "./protocol";

const SCHEME = "ferry";

/** Starts the fragment of a diff's older side, which gets no lenses. */
const BASE = "base";

/** Shows the files as they are now, in one tab. */
export async function showChanges(title: string, files: Pair[]): Promise<void> {
  const changes = files.map(({ file, base, result, change }) => [
    snapshot(file, result, "result"),
    change === "added" ? undefined : snapshot(file, base, BASE),
    change === "removed" ? undefined : snapshot(file, result, "result"),
  ]);
  await vscode.commands.executeCommand("vscode.changes", title, changes);
}

/** The file whose text a document has. */
export function sourceOf(uri: vscode.Uri): vscode.Uri {
  return uri.scheme === SCHEME ? vscode.Uri.file(uri.query) : uri;
}

/** Gives each snapshot the text, the lenses and the hovers of its source. */
export function provideSnapshots(): vscode.Disposable {
  return vscode.Disposable.from(
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
      provideTextDocumentContent: async (uri) =>
        vscode.workspace.decode(await readFile(uri.query), { uri: sourceOf(uri) }),
    }),
    vscode.languages.registerCodeLensProvider(
      { scheme: SCHEME },
      { provideCodeLenses: (document) => borrow("vscode.executeCodeLensProvider", document) },
    ),
    vscode.languages.registerHoverProvider(
      { scheme: SCHEME },
      {
        provideHover: async (document, at) => {
          const hovers = await borrow<vscode.Hover>("vscode.executeHoverProvider", document, at);
          return new vscode.Hover(hovers.flatMap(({ contents }) => contents));
        },
      },
    ),
  );
}

function snapshot(file: string, source: string, side: string): vscode.Uri {
  const fragment = `${side}-${Date.now()}`;
  return vscode.Uri.from({ scheme: SCHEME, path: `/${file}`, query: source, fragment });
}

/** What a provider says of a snapshot's source, as long as the two have the same text. */
async function borrow<T>(
  provider: string,
  document: vscode.TextDocument,
  ...rest: unknown[]
): Promise<T[]> {
  if (document.uri.fragment.startsWith(BASE)) return [];
  const source = await vscode.workspace.openTextDocument(sourceOf(document.uri));
  if (source.getText() !== document.getText()) return [];
  return vscode.commands.executeCommand<T[]>(provider, source.uri, ...rest);
}
