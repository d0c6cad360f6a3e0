/** Small habits that every view and command shares. */

import * as vscode from "vscode";
import type { SortKey } from "./order";
import type { Outcome } from "./protocol";
import { inert, sentence } from "./text";

/** How long the outcome of a command stays in the status bar, in milliseconds. */
const OUTCOME_SHOWN = 6000;

/** The Markdown of these paragraphs. It is never trusted, so no link in it runs a command. */
export function markdown(
  ...paragraphs: (string | false | null | undefined)[]
): vscode.MarkdownString {
  return new vscode.MarkdownString(paragraphs.filter(Boolean).join("\n\n"));
}

export function icon(id: string, color?: string): vscode.ThemeIcon {
  return new vscode.ThemeIcon(id, color === undefined ? undefined : new vscode.ThemeColor(color));
}

/** The settings that package.json declares. */
interface Settings {
  path: string;
  agent: string;
  review: string;
  advanceAfterDecision: boolean;
  announceEscalations: boolean;
  dimLaterLevels: boolean;
  showUncovered: boolean;
  evidence: boolean;
  hunkOrder: SortKey;
  counterpartInReview: boolean;
}

export function setting<Key extends keyof Settings>(key: Key): Settings[Key] {
  return vscode.workspace.getConfiguration("ferry")[key] as Settings[Key];
}

/** Sets a key that the `when` clauses in package.json read. */
export function setContext(key: string, value: unknown): void {
  void vscode.commands.executeCommand("setContext", `ferry.${key}`, value);
}

/** Says what a command did, without a notification to dismiss. */
export function tell(message: string): void {
  vscode.window.setStatusBarMessage(`$(check) ${inert(sentence(message))}`, OUTCOME_SHOWN);
}

/** Says what came of a command. A warning stays until the person dismisses it. */
export function report({ message, warning }: Outcome): void {
  if (warning) void vscode.window.showWarningMessage(inert(`Ferry: ${explain(message)}`));
  else tell(message);
}

/** An error and its hint, as one line. */
export function explain(error: unknown): string {
  const message = error instanceof Error ? error.message : String(error);
  return message.replace(/\.?\nhint: /, ". Hint: ");
}

/** Does `action`, and shows its error if it fails. */
export async function attempt(action: () => unknown): Promise<void> {
  try {
    await action();
  } catch (error) {
    void vscode.window.showErrorMessage(inert(`Ferry: ${explain(error)}`));
  }
}

/** Commands by name. Each states the type of the argument that its menus give it. */
export type Handlers = Record<string, (...given: never[]) => unknown>;

export function register(handlers: Handlers): vscode.Disposable[] {
  return Object.entries(handlers).map(([name, handler]) =>
    vscode.commands.registerCommand(name, (...given: never[]) => attempt(() => handler(...given))),
  );
}

/** The only one of `choices`, or the one that the person picks. Throws `none` if there are none. */
export async function choose<T>(
  choices: readonly T[],
  prompt: { title: string; none: string; item: (choice: T) => vscode.QuickPickItem },
): Promise<T | undefined> {
  if (choices.length === 0) throw new Error(prompt.none);
  if (choices.length === 1) return choices[0];
  const items = choices.map((choice) => ({ ...prompt.item(choice), choice }));
  const options = { title: prompt.title, matchOnDescription: true };
  return (await vscode.window.showQuickPick(items, options))?.choice;
}
