/** The questions that wait for the person. */

import * as vscode from "vscode";
import type { Project, Projects } from "../projects";
import type { Escalation, Question } from "../protocol";
import { inert, literal } from "../text";
import { icon, markdown, setting } from "../ui";
import { click, type Row, type Section } from "./tree";

export function escalations({ root, status }: Project): Section {
  const row = (escalation: Escalation): Row<Question> => {
    const target = { root, id: escalation.id };
    return {
      id: `${root} ${escalation.id}`,
      label: `${escalation.level}: ${escalation.question}`,
      tooltip: markdown(
        `**${literal(escalation.question)}**`,
        literal(escalation.happened),
        answers(escalation),
      ),
      iconPath: icon("question", "list.warningForeground"),
      contextValue: "escalation",
      command: click("ferry.escalation.open", target),
      target,
    };
  };
  return {
    rows: status.escalations.map(row),
    waiting: { amount: status.escalations.length, noun: "escalation" },
  };
}

/** What each answer would do, in Markdown. */
export function answers({ recommended, on_accept, on_reject }: Escalation): string {
  const effects = {
    Accept: on_accept,
    Reject: on_reject,
    Reply: "Say what to do, in your own words.",
  };
  return Object.entries(effects)
    .map(([choice, effect]) => {
      const mark = choice.toLowerCase() === recommended ? " (recommended)" : "";
      return `- **${choice}${mark}:** ${literal(effect)}`;
    })
    .join("\n");
}

/** Mentions each escalation once, in a notification that leaves the focus where it is. */
export function announceEscalations(projects: Projects): vscode.Disposable {
  const announced = new Set<string>();
  const announce = async (
    { root, name }: Project,
    { id, level, question }: Escalation,
  ): Promise<void> => {
    const where = projects.all.length > 1 ? `${name} ${level}` : level;
    if (
      await vscode.window.showWarningMessage(inert(`${where} needs an answer: ${question}`), "Show")
    ) {
      await vscode.commands.executeCommand("ferry.escalation.open", { root, id });
    }
  };
  return projects.onDidChange(() => {
    for (const project of projects.all) {
      for (const escalation of project.status.escalations) {
        const key = `${project.root} ${escalation.id}`;
        if (!announced.has(key) && setting("announceEscalations"))
          void announce(project, escalation);
        announced.add(key);
      }
    }
  });
}
