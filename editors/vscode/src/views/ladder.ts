/** The levels, lowest first, and after them what the verdict does not cover. */

import type * as vscode from "vscode";
import type { Project } from "../projects";
import type { Level, LevelState, Selection, Status } from "../protocol";
import {
  cost,
  count,
  dotted,
  headline,
  inert,
  levelLabel,
  literal,
  omissionCount,
  score,
  stateOf,
  strideName,
} from "../text";
import { icon, markdown } from "../ui";
import { omissionRows } from "./omissions";
import { click, type Row, type Section } from "./tree";

const ICONS: Record<LevelState, vscode.ThemeIcon> = {
  planned: icon("circle-large-outline", "disabledForeground"),
  reduced: icon("circle-large-outline"),
  translating: icon("edit", "charts.yellow"),
  "in-review": icon("git-pull-request", "charts.blue"),
  accepted: icon("pass-filled", "testing.iconPassed"),
};

export function ladder({ status }: Project): Section {
  const rows = levelsOf(status).map((level) => levelRow(status, level));
  const accepted = status.levels.filter(({ state }) => state === "accepted").length;
  const run = rows.length === 0 || hasFailed(status) ? [runRow(status)] : [];
  const outdated = status.outdated ? [outdatedRow(status, status.outdated)] : [];
  const summary = dotted(
    `${accepted} of ${status.levels.length} accepted`,
    status.outdated ? "outdated" : omissionCount(status),
  );
  return {
    rows: [...run, ...outdated, ...rows, ...omissionRows(status)],
    summary: status.levels.length > 0 ? summary : undefined,
    current: outdated[0] ?? rows[accepted],
  };
}

/** The ladder, and the refinement if there is one. */
export function levelsOf({ levels, refinement }: Status): Level[] {
  return refinement ? [...levels, refinement] : levels;
}

export function hasFailed({ running, ending }: Status): boolean {
  return !running && ending?.why === "failed";
}

function levelRow(status: Status, level: Level): Row<Selection> {
  const head = status.levels.find(({ id }) => id === level.stride?.at(-1));
  const proposal = status.proposals.find((it) => it.level === head?.id);
  const target = { root: status.root, level: level.id, proposal: proposal?.proposal };
  const asks = status.escalations.some((escalation) => escalation.level === level.id);
  const state = asks ? "needs an answer" : stateOf(level, status);
  const hasC = level.c_lines > 0;
  const hasRust = (head ?? level).passed != null || level.state === "accepted";
  const decidable = proposal && (proposal.ready ? "stride-ready" : "stride-queued");
  const flags = [level.state, hasC && "has-c", hasRust && "has-rust", decidable];
  return {
    id: `${status.root} ${level.id}`,
    label: bracket(level) + levelLabel(level.id, level.name),
    description: dotted(state, score(level, status)),
    iconPath: asks ? icon("question", "list.warningForeground") : levelIcon(status, level),
    tooltip: markdown(
      `**${literal(`${level.id} ${level.name}`)}** · ${state}`,
      dotted(
        score(level, status),
        hasC && `${count(level.c_lines, "line")} of C`,
        level.spend.seconds > 0 && cost(level.spend),
      ),
      level.stride && literal(`In the stride ${strideName(level.stride)}`),
      level.verdict && literal(level.verdict),
    ),
    contextValue: ["level", ...flags.filter(Boolean)].join(" "),
    command: hasC ? click("ferry.level.showReduction", target) : undefined,
    target,
  };
}

/** A level's piece of the bracket that joins the rows of its stride. */
function bracket({ id, stride }: Level): string {
  if (!stride) return "";
  if (id === stride[0]) return "┌ ";
  return id === stride.at(-1) ? "└ " : "├ ";
}

function levelIcon(
  { running, task, failing = {} }: Status,
  { id, state, stride = [id] }: Level,
): vscode.ThemeIcon {
  if (running && (state === "translating" || task?.level === stride.at(-1)))
    return icon("loading~spin");
  return failing[id] ? icon("error", "testing.iconFailed") : ICONS[state];
}

/** Says why a port whose levels are all accepted is not done. A click has a run judge it again. */
function outdatedRow({ root, running }: Status, reason: string): Row {
  const target = { root };
  return {
    id: `${root} outdated`,
    label: inert(`Outdated: ${reason}`),
    tooltip: markdown(
      `The verdict no longer holds, because ${literal(reason)}.`,
      !running && "Click to start a run, which judges the port again.",
    ),
    iconPath: icon("warning", "list.warningForeground"),
    command: running ? undefined : click("ferry.run.start", target),
    target,
  };
}

/** Stands in for a ladder that is not there yet, or says why the run ended. */
function runRow(status: Status): Row {
  const target = { root: status.root };
  if (status.running) {
    return { label: status.progress?.step ?? "Starting", iconPath: icon("loading~spin"), target };
  }
  const command = click("ferry.run.start", target);
  if (!hasFailed(status))
    return { label: "Start the migration", iconPath: icon("play"), command, target };
  const message = status.ending?.message ?? "";
  const hint = status.ending?.hint;
  return {
    label: "The run failed",
    description: headline(message),
    tooltip: markdown(literal(message), hint && `**Hint:** ${literal(hint)}`),
    iconPath: icon("error", "list.errorForeground"),
    command: click("workbench.actions.view.problems", target),
    target,
  };
}
