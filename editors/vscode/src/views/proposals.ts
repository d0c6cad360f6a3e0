/** The proposals in the order in which they land, with their files, hunks and comments. */

import * as path from "node:path";
import * as vscode from "vscode";
import type { Project } from "../projects";
import type { Comment, Hunk, Proposal, ProposedFile, Selection } from "../protocol";
import { codeBlock, count, decisionOn, dotted, headline, levelLabel, literal } from "../text";
import { icon, markdown } from "../ui";
import { click, type Row, type Section } from "./tree";

const { Collapsed, Expanded, None } = vscode.TreeItemCollapsibleState;

/** How many lines of a hunk its tooltip shows. */
const PREVIEW_LINES = 12;

export const AUTHORS: Record<Comment["author"], string> = {
  person: "You",
  reviewer: "Reviewer",
  ferry: "Ferry",
};

export function proposals({ root, proposals }: Project): Section {
  const pending = proposals.reduce((sum, proposal) => sum + proposal.pending, 0);
  return {
    rows: proposals.map((proposal, index) => proposalRow(root, proposal, index === 0)),
    summary: pending > 0 ? `${count(pending, "hunk")} to review` : undefined,
    waiting: { amount: proposals.filter((it) => it.pending > 0).length, noun: "proposal" },
  };
}

export function isPending(hunk: Hunk): boolean {
  return hunk.kept == null;
}

function proposalRow(root: string, proposal: Proposal, next: boolean): Row<Selection> {
  const target = { root, level: proposal.level, proposal: proposal.proposal };
  const { pending, hunks, ready, files, comments } = proposal;
  const left =
    pending === hunks ? count(hunks, "hunk") : `${pending} of ${count(hunks, "hunk")} left`;
  // A proposal opens by itself when its turn comes, as the editor takes it for a new row.
  const id = `${root} ${proposal.level} ${next}`;
  return {
    id,
    label: levelLabel(proposal.level, proposal.name),
    tooltip: `${proposal.level} ${proposal.name}`,
    description: dotted(left, !ready && (next ? "being reworked" : "queued")),
    iconPath: ready ? icon("git-pull-request", "charts.blue") : icon("git-pull-request-draft"),
    contextValue: ready ? "proposal ready" : "proposal queued",
    collapsibleState: next ? Expanded : Collapsed,
    target,
    children: [
      ...files.map((file) => fileRow(id, target, file)),
      ...comments.map((comment) => commentRow(target, comment)),
    ],
  };
}

function fileRow(
  parent: string,
  proposal: Selection,
  { file, hunks }: ProposedFile,
): Row<Selection> {
  // A file of one hunk has no rows under it, so its own row has the hunk's buttons.
  const only = hunks.length === 1 ? hunks[0] : undefined;
  const target = { ...proposal, hunks: [only?.id ?? file] };
  const id = `${parent} ${file}`;
  const folder = path.posix.dirname(file);
  return {
    id,
    label: path.posix.basename(file),
    description: dotted(folder !== "." && folder, size(hunks), only && decisionOn(only)),
    tooltip: `${file}: ${count(hunks.length, "hunk")}`,
    iconPath: verdictIcon(hunks) ?? icon("file-code"),
    contextValue: `${only ? "hunk" : "file"} ${hunks.some(isPending) ? "pending" : "decided"}`,
    collapsibleState: hunks.length > 1 ? Collapsed : None,
    command: click("ferry.review.open", target),
    target,
    children: hunks.length > 1 ? hunks.map((hunk) => hunkRow(id, proposal, hunk)) : undefined,
  };
}

function hunkRow(parent: string, proposal: Selection, hunk: Hunk): Row<Selection> {
  const target = { ...proposal, hunks: [hunk.id] };
  const preview = [
    ...lines(hunk.removed).map((it) => `- ${it}`),
    ...lines(hunk.added).map((it) => `+ ${it}`),
  ];
  return {
    id: `${parent} ${hunk.id}`,
    label: gist(hunk.added) || gist(hunk.removed) || "(blank lines)",
    description: dotted(`line ${hunk.new.start + 1}`, size([hunk]), decisionOn(hunk)),
    tooltip: markdown(codeBlock(preview.slice(0, PREVIEW_LINES).join("\n"))),
    iconPath: verdictIcon([hunk]) ?? icon("diff-modified"),
    contextValue: isPending(hunk) ? "hunk pending" : "hunk decided",
    command: click("ferry.review.open", target),
    target,
  };
}

function commentRow(target: Selection, { author, text, location }: Comment): Row {
  const line = location?.range.start.line ?? 0;
  return {
    label: AUTHORS[author],
    description: headline(text),
    tooltip: markdown(literal(text)),
    iconPath: icon("comment"),
    command: location
      ? {
          title: "Open",
          command: "vscode.open",
          arguments: [
            vscode.Uri.parse(location.uri),
            { selection: new vscode.Range(line, 0, line, 0) },
          ],
        }
      : undefined,
    target,
  };
}

/** What the person made of these hunks, once all are decided. */
function verdictIcon(hunks: Hunk[]): vscode.ThemeIcon | undefined {
  if (hunks.some(isPending)) return undefined;
  return hunks.every(({ kept }) => kept)
    ? icon("check", "testing.iconPassed")
    : icon("close", "testing.iconFailed");
}

/** The first line that is not a comment, an attribute or a bracket, if there is one. */
function gist(text: string): string {
  return headline(lines(text).find((line) => /^\s*\w/.test(line)) ?? text);
}

/** "+12 −3". */
function size(hunks: Hunk[]): string {
  const total = (side: "added" | "removed"): number =>
    hunks.flatMap((hunk) => lines(hunk[side])).length;
  const [added, removed] = [total("added"), total("removed")];
  return [added > 0 && `+${added}`, removed > 0 && `−${removed}`].filter(Boolean).join(" ");
}

function lines(text: string): string[] {
  return text === "" ? [] : text.replace(/\r?\n$/, "").split(/\r?\n/);
}
