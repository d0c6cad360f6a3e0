/** Answering escalations. */

import * as vscode from "vscode";
import type { Projects } from "../projects";
import type { Choice, Question } from "../protocol";
import type { Server } from "../server";
import { inert } from "../text";
import { choose, type Handlers, report } from "../ui";
import type { Threads } from "../views/threads";
import { type Given, targetOf } from "../views/tree";

/** A thread's form gives its text as well; its title bar gives the thread alone. */
type Source = Given<Question> | vscode.CommentReply | vscode.CommentThread;

export function answerCommands(server: Server, projects: Projects, threads: Threads): Handlers {
  async function questionOf(source: Source): Promise<Question | undefined> {
    if (source && "thread" in source) return threads.questionOf(source.thread);
    if (source && "comments" in source) return threads.questionOf(source);
    const open = projects.all.flatMap(({ root, name, status }) =>
      status.escalations.map((it) => ({ root, name, ...it })),
    );
    const question =
      targetOf(source) ??
      (await choose(open, {
        title: "Which Escalation?",
        none: "no escalation waits for an answer",
        item: ({ name, level, question }) => ({
          label: inert(question),
          description: `${name} ${level}`,
        }),
      }));
    return question && { root: question.root, id: question.id };
  }

  async function open(source: Source): Promise<void> {
    const question = await questionOf(source);
    if (question) await threads.reveal(question);
  }

  async function answer(source: Source, choice: Choice, standing = false): Promise<void> {
    const question = await questionOf(source);
    if (!question) return;
    const message = await wordsFor(source, question);
    if (message === undefined) return;
    report(await server.execute("ferry.answer", { ...question, choice, message, standing }));
  }

  /**
   * Only the buttons under a thread's form are given what is typed there. While the thread is open
   * it may hold words, so any other button asks for them.
   */
  async function wordsFor(source: Source, question: Question): Promise<string | undefined> {
    if (source && "text" in source) return wordsOf(source);
    if (!threads.isOpen(question)) return "";
    return vscode.window.showInputBox({
      title: "Words for the Agents, If Any",
      prompt: "What is typed in the thread is sent only by the buttons under it.",
      ignoreFocusOut: true,
    });
  }

  async function answerForGood(source: Source): Promise<void> {
    const items: (vscode.QuickPickItem & { choice: Choice })[] = [
      { label: "Reply", description: "with these words alone", choice: "reply" },
      {
        label: "Accept",
        description: "this question and later ones of its kind",
        choice: "accept",
      },
      {
        label: "Reject",
        description: "this question and later ones of its kind",
        choice: "reject",
      },
    ];
    const item = await vscode.window.showQuickPick(
      items.filter(({ choice }) => choice !== "reply" || wordsOf(source) !== ""),
      {
        title: "Standing Rule",
        placeHolder:
          "Your words go into every later task. Waivers, crates and budgets still come to you.",
      },
    );
    if (item) await answer(source, item.choice, true);
  }

  async function showPage(source: Source): Promise<void> {
    const question = await questionOf(source);
    if (!question) return;
    const { path } = await server.execute("ferry.showEscalation", question);
    await vscode.window.showTextDocument(vscode.Uri.file(path));
  }

  server.intercept({ "ferry.reply": open, "ferry.showEscalation": open });
  return {
    "ferry.escalation.open": open,
    "ferry.escalation.showPage": showPage,
    "ferry.escalation.accept": (source: Source) => answer(source, "accept"),
    "ferry.escalation.reject": (source: Source) => answer(source, "reject"),
    "ferry.escalation.reply": (source: Source) => answer(source, "reply"),
    "ferry.escalation.makeRule": answerForGood,
  };
}

function wordsOf(source: Source): string {
  return source && "text" in source ? source.text.trim() : "";
}
