/** Level, cases and spend at a glance. */

import * as vscode from "vscode";
import type { Project, Projects } from "../projects";
import type { Level, Status } from "../protocol";
import {
  bullets,
  cost,
  count,
  dotted,
  inert,
  literal,
  omissionCount,
  omissionLine,
  outlook,
  score,
  strideName,
} from "../text";
import { markdown } from "../ui";
import { phase } from "./activity";
import { hasFailed } from "./ladder";

export function createStatusBar(projects: Projects): vscode.Disposable {
  const item = vscode.window.createStatusBarItem(
    "ferry.status",
    vscode.StatusBarAlignment.Left,
    10,
  );
  item.name = "Ferry";
  item.command = "workbench.view.extension.ferry";
  const draw = (): void => {
    const project = projects.active ?? projects.all[0];
    if (!project) {
      item.hide();
      return;
    }
    const { status } = project;
    const name = projects.all.length > 1 ? project.name : "Ferry";
    const text = dotted(
      `${name} ${standing(status)}`.trim(),
      status.spend.seconds > 0 && cost(status.spend),
    );
    const needsPerson = status.escalations.length > 0 || (!!status.outdated && !status.running);
    const alarm = hasFailed(status) ? "error" : needsPerson && "warning";
    // The server's progress stands next to this, and one spinner is enough.
    const symbol = phase(status).symbol.replace("loading~spin", "pulse");
    item.text = `$(${symbol}) ${inert(text)}`;
    item.backgroundColor = alarm
      ? new vscode.ThemeColor(`statusBarItem.${alarm}Background`)
      : undefined;
    item.tooltip = details(project);
    item.show();
  };
  return vscode.Disposable.from(
    item,
    projects.onDidChange(draw),
    vscode.window.onDidChangeActiveTextEditor(draw),
  );
}

/** How far the port is. "Done" always comes with the count of what the verdict does not cover. */
function standing(status: Status): string {
  // The last score is left out of an outdated port, since it may no longer be true.
  if (status.outdated) return `outdated: ${status.outdated}`;
  const level = levelInHand(status);
  const cases = level && score(level, status);
  const name = level?.stride ? strideName(level.stride) : level?.id;
  return status.done ? dotted("done", omissionCount(status), cases) : dotted(name, cases);
}

/** The level that an agent has, or else the highest that has any Rust. */
function levelInHand({ levels, task }: Status): Level | undefined {
  return (
    levels.find(({ id }) => id === task?.level) ??
    levels.findLast(({ state }) => state !== "planned" && state !== "reduced") ??
    levels[0]
  );
}

function details({ name, status }: Project): vscode.MarkdownString {
  const { record, omissions = [] } = status;
  const spend = Object.entries(status.spend_by_role).map(
    ([role, spent]) => `${role} ${cost(spent)}`,
  );
  const ahead = outlook(status);
  return markdown(
    `**${literal(name)}** · ${literal(phase(status).words)}`,
    record && `${count(record.cases, "case")} run ${record.coverage.toFixed(0)}% of the C's lines.`,
    omissions.length > 0 && "The verdict does not cover:",
    bullets(omissions.map(omissionLine)),
    spend.length > 0 && `Spent: ${literal(spend.join(", "))}.`,
    ahead && literal(ahead),
  );
}
