/** The proposals in the order in which they land, with their hunks, evidence and comments. */

import * as path from "node:path";
import * as vscode from "vscode";
import type { Order } from "../order";
import type { Project } from "../projects";
import type { Comment, Hunk, Level, Proposal, ProposedFile, Selection } from "../protocol";
import {
  bullets,
  casesOf,
  codeBlock,
  count,
  decisionOn,
  dotted,
  headline,
  levelLabel,
  literal,
  sentence,
  strideName,
} from "../text";
import { icon, markdown, setting } from "../ui";
import { click, type Row, type Section } from "./tree";

const { Collapsed, Expanded, None } = vscode.TreeItemCollapsibleState;

/** How many lines of a hunk its tooltip shows. */
const PREVIEW_LINES = 12;

/** The risks that put a hunk before all others. */
const GRAVE = ["unsafe", "not-run", "departure"];

export const PERSON = "You";

export function proposals(project: Project, order: Order): Section {
  const { proposals } = project;
  const pending = proposals.reduce((sum, proposal) => sum + proposal.pending, 0);
  return {
    rows: proposals.map((proposal, index) => proposalRow(project, proposal, index === 0, order)),
    summary: pending > 0 ? `${count(pending, "hunk")} to review` : undefined,
    waiting: { amount: proposals.filter((it) => it.pending > 0).length, noun: "proposal" },
  };
}

export function speakerOf({ speaker, author }: Comment): string {
  const names = { person: PERSON, translator: "Translator", reviewer: "Reviewer", ferry: "Ferry" };
  return names[speaker ?? author];
}

/** What a hunk adds or changes: its item, or else its first line of code. */
export function labelOf(hunk: Hunk): string {
  if (hunk.item) return hunk.item;
  if (hunk.folded === "kit" || !hunk.path.endsWith(".rs")) return path.posix.basename(hunk.path);
  return gist(hunk.added) || gist(hunk.removed) || "(blank lines)";
}

export function isPending(hunk: Hunk): boolean {
  return hunk.kept == null;
}

function proposalRow(
  { root, status }: Project,
  proposal: Proposal,
  next: boolean,
  order: Order,
): Row<Selection> {
  const target = { root, level: proposal.level, proposal: proposal.proposal };
  const { pending, hunks, ready, files, comments, stride } = proposal;
  const all = files.flatMap((file) => file.hunks.map((hunk) => ({ hunk })));
  const listed = order.sorted(root, proposal, all).map(({ hunk }) => hunk);
  const unfolded = listed.filter((hunk) => !hunk.folded);
  const levels = status.levels.filter((level) => stride?.includes(level.id));
  // A proposal opens by itself when its turn comes, as the editor takes it for a new row.
  const id = `${root} ${proposal.level} ${next}`;
  const byRisk = order.isGrouped(root, proposal)
    ? levels.map((level) => groupRow(id, target, level, unfolded, ready))
    : unfolded.map((hunk) => hunkRow(id, target, hunk));
  return {
    id,
    label: stride ? strideName(stride) : levelLabel(proposal.level, proposal.name),
    tooltip: stride
      ? levels.map(({ name }) => name).join(", ")
      : `${proposal.level} ${proposal.name}`,
    description: dotted(left(pending, hunks), !ready && (next ? "being reworked" : "queued")),
    iconPath: ready ? icon("git-pull-request", "charts.blue") : icon("git-pull-request-draft"),
    contextValue: ready ? "proposal ready" : "proposal queued",
    collapsibleState: next ? Expanded : Collapsed,
    target,
    children: [
      ...pageRows(id, target, proposal),
      ...evidenceRows(id, target, proposal, order.isBehind(root, proposal)),
      ...(setting("hunkOrder") === "file"
        ? files.map((file) => fileRow(id, target, file))
        : byRisk),
      ...foldedRows(
        id,
        target,
        listed.filter((hunk) => hunk.folded),
      ),
      ...unportedRows(id, target, proposal),
      ...comments.map((comment) => commentRow(target, comment)),
    ],
  };
}

/** One level of a stride, with those of the stride's hunks that belong to it. */
function groupRow(
  parent: string,
  stride: Selection,
  level: Level,
  all: Hunk[],
  ready: boolean,
): Row<Selection> {
  const id = `${parent} ${level.id}`;
  const hunks = all.filter(({ group }) => (group ?? stride.level) === level.id);
  return {
    id,
    label: levelLabel(level.id, level.name),
    description: left(hunks.filter(isPending).length, hunks.length),
    tooltip: `${level.id} ${level.name}. Accepting it also accepts what is pending below it.`,
    iconPath: verdictIcon(hunks) ?? icon("layers"),
    contextValue: ready ? "group ready" : "group queued",
    collapsibleState: hunks.length > 0 ? Expanded : None,
    target: { ...stride, level: level.id },
    children: hunks.map((hunk) => hunkRow(id, stride, hunk)),
  };
}

/** "3 hunks", and "2 of 3 hunks left" once some are decided. */
function left(pending: number, hunks: number): string {
  return pending === hunks ? count(hunks, "hunk") : `${pending} of ${count(hunks, "hunk")} left`;
}

function pageRows(parent: string, target: Selection, proposal: Proposal): Row[] {
  const rows: Row[] = [];
  if (proposal.summary) {
    rows.push({
      id: `${parent} summary`,
      label: "Summary",
      tooltip: "What was done, and what has checked it",
      iconPath: icon("book"),
      command: click("ferry.level.showSummary", target),
      target,
    });
  }
  if (proposal.since_review) {
    rows.push({
      id: `${parent} since`,
      label: "Changed since your review",
      description: count(proposal.since_review.files.length, "file"),
      iconPath: icon("history"),
      command: click("ferry.level.showSinceReview", target),
      target,
    });
  }
  return rows;
}

/** One row in every state, so that the hunks below it stay in place when the evidence arrives. */
function evidenceRows(
  parent: string,
  target: Selection,
  { evidence, files }: Proposal,
  isBehind: boolean,
): Row[] {
  if (!evidence) return [];
  const row = { id: `${parent} evidence`, label: "Evidence", iconPath: icon("beaker"), target };
  if (evidence !== "measured") {
    const waiting = setting("evidence") ? "not measured yet" : "switched off";
    const description = evidence === "failed" ? "could not be measured" : waiting;
    return [{ ...row, description, tooltip: "The hunks are ordered by their text alone" }];
  }
  if (isBehind) {
    const command = click("ferry.review.reorder", target);
    const iconPath = icon("list-ordered", "charts.blue");
    return [{ ...row, description: "is in: click to reorder", iconPath, command }];
  }
  const hunks = files.flatMap((file) => file.hunks).filter(({ folded }) => !folded);
  const notRun = hunks.flatMap((hunk) => hunk.evidence?.lines_not_run ?? []).length;
  return [
    {
      ...row,
      description: notRun > 0 ? `no case runs ${count(notRun, "line")}` : "every line is run",
      tooltip: "Show the coverage",
      command: click("ferry.show.coverage", target),
    },
  ];
}

function foldedRows(parent: string, target: Selection, hunks: Hunk[]): Row[] {
  if (hunks.length === 0) return [];
  const id = `${parent} folded`;
  const kinds = new Set(hunks.map(({ folded }) => folded));
  return [
    {
      id,
      label: count(hunks.length, "folded hunk"),
      description: [...kinds].join(", "),
      tooltip: "Unchanged kit files, lock files, tables and reformatting, which need no reading",
      iconPath: verdictIcon(hunks) ?? icon("fold"),
      contextValue: hunks.some(isPending) ? "folded pending" : "folded decided",
      collapsibleState: Collapsed,
      target,
      children: hunks.map((hunk) => hunkRow(id, target, hunk)),
    },
  ];
}

function unportedRows(parent: string, target: Selection, { unported = [] }: Proposal): Row[] {
  if (unported.length === 0) return [];
  const children = unported.map(({ file, name, line }) => {
    const view = { ...target, path: path.resolve(target.root, file), line: line - 1 };
    return {
      label: name,
      description: `${file}:${line}`,
      iconPath: icon("symbol-function"),
      command: click("ferry.counterpart.open", view),
      target,
    };
  });
  return [
    {
      id: `${parent} unported`,
      label: "C with no Rust",
      description: count(unported.length, "function"),
      tooltip: "The functions of this level's C for which no Rust was found",
      iconPath: icon("question", "list.warningForeground"),
      collapsibleState: Collapsed,
      target,
      children,
    },
  ];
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
  const { risks = [], folded, evidence } = hunk;
  const place = `${hunk.path}:${hunk.new.start + 1}`;
  const ported = evidence?.c_functions ?? [];
  const isGrave = risks.some(({ kind }) => GRAVE.includes(kind));
  return {
    id: `${parent} ${hunk.id}`,
    label: labelOf(hunk),
    description: dotted(
      decisionOn(hunk) ?? (hunk.changed_since_review && "changed"),
      folded,
      casesOf(hunk),
      risks[0]?.text,
      labelOf(hunk) !== path.posix.basename(hunk.path) && path.posix.basename(place),
    ),
    tooltip: markdown(
      literal(dotted(place, size([hunk]), casesOf(hunk))),
      ported.length > 0 && literal(`Ports ${ported.map((name) => `\`${name}\``).join(", ")}`),
      bullets(risks.map(({ text }) => sentence(text))),
      codeBlock(preview.slice(0, PREVIEW_LINES).join("\n")),
    ),
    iconPath:
      verdictIcon([hunk]) ??
      (isGrave ? icon("warning", "list.warningForeground") : icon("diff-modified")),
    contextValue: isPending(hunk) ? "hunk pending" : "hunk decided",
    command: click("ferry.review.open", target),
    target,
  };
}

/** A comment on the whole level has no thread in the code, and stands in the summary. */
function commentRow(target: Selection, comment: Comment): Row {
  const { text, body = text, location, awaiting, kind } = comment;
  return {
    label: speakerOf(comment),
    description: dotted(awaiting && "no answer yet", headline(body)),
    tooltip: markdown(literal(body)),
    iconPath: icon(kind === "answer" ? "reply" : "comment"),
    command: location
      ? { title: "Open", command: "ferry.comment.open", arguments: [location] }
      : click("ferry.level.showSummary", target),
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
