/** Escalations and comments, as threads on the lines that they are about. */

import * as vscode from "vscode";
import type { Location } from "vscode-languageclient";
import type { Projects } from "../projects";
import type { Escalation, Question } from "../protocol";
import type { Server } from "../server";
import { literal } from "../text";
import { markdown } from "../ui";
import { answers } from "./escalations";
import type { Pane } from "./pane";
import { PERSON, speakerOf } from "./proposals";

const { Expanded } = vscode.CommentThreadCollapsibleState;

/** How many of an escalation's attempts and findings its thread shows. Its own page has them all. */
const SHOWN = 3;

/** A thread as it should be. */
interface Wanted {
  location: Location;
  label: string;
  comments: vscode.Comment[];
  question?: Question;
  /** The translator can be asked more. A refinement has none. */
  canReply: boolean;
}

export class Threads implements vscode.Disposable {
  private readonly controller = vscode.comments.createCommentController("ferry", "Ferry");
  private readonly shown = new Map<string, { thread: vscode.CommentThread; wanted: Wanted }>();
  /** The proposals for which the editor last asked where comments can go. */
  private proposed = "";
  private hasOpenedPanel = false;

  constructor(
    private readonly server: Server,
    private readonly projects: Projects,
    private readonly pane: Pane,
    private readonly avatar: vscode.Uri,
  ) {
    this.controller.options = { prompt: "Reply…", placeHolder: "Your words go to the translator" };
    projects.onDidChange(() => {
      this.update();
      this.offerComments();
    });
  }

  /** The escalation that `thread` shows. */
  questionOf(thread: vscode.CommentThread): Question | undefined {
    return [...this.shown.values()].find((it) => it.thread === thread)?.wanted.question;
  }

  /** Whether the file that has an escalation's thread is open, so that words may be typed there. */
  isOpen({ root, id }: Question): boolean {
    const uri = this.shown.get(`${root} ${id}`)?.thread.uri.toString();
    return vscode.workspace.textDocuments.some((document) => document.uri.toString() === uri);
  }

  /** Whether a line has a thread. */
  isAt(uri: vscode.Uri, line: number): boolean {
    return [...this.shown.values()].some(
      ({ thread }) => thread.uri.fsPath === uri.fsPath && thread.range?.end.line === line,
    );
  }

  /** Opens the file that an escalation is about, with its thread unfolded. */
  async reveal({ root, id }: Question): Promise<void> {
    const thread = this.shown.get(`${root} ${id}`)?.thread;
    if (!thread) throw new Error(`escalation ${id} has been answered`);
    await this.makeRoom();
    thread.collapsibleState = Expanded;
    const editor = await vscode.window.showTextDocument(thread.uri, { selection: thread.range });
    if (thread.range) editor.revealRange(thread.range, vscode.TextEditorRevealType.AtTop);
  }

  dispose(): void {
    this.controller.dispose();
  }

  /**
   * Closes the pane and the panel, which would push an escalation's form out of sight. The editor
   * opens its Comments panel for the first thread that it shows, unless that has been open before.
   */
  private async makeRoom(): Promise<void> {
    if (!this.hasOpenedPanel)
      await vscode.commands.executeCommand("workbench.action.focusCommentsPanel");
    this.hasOpenedPanel = true;
    await vscode.commands.executeCommand("workbench.action.closePanel");
    await this.pane.close();
  }

  /** Lets the person start a thread on any hunk. Setting the provider makes the editor ask anew. */
  private offerComments(): void {
    const proposed = this.projects.all
      .flatMap(({ proposals }) => proposals.map((it) => it.proposal))
      .join();
    if (proposed === this.proposed) return;
    this.proposed = proposed;
    this.controller.commentingRangeProvider = {
      provideCommentingRanges: async ({ uri }) => {
        if (uri.scheme !== "file") return [];
        const hunks = await this.server
          .request("ferry/hunks", { uri: uri.toString() })
          .catch(() => []);
        return hunks.map(
          ({ range: { start, end } }) =>
            new vscode.Range(start.line, 0, Math.max(start.line, end.line - 1), 0),
        );
      },
    };
  }

  /** Keeps the threads that stay, so that a half-typed answer does too. */
  private update(): void {
    const all = new Map(this.wanted());
    for (const [key, { thread, wanted }] of this.shown) {
      if (all.get(key)?.location.uri === wanted.location.uri) continue;
      thread.dispose();
      this.shown.delete(key);
    }
    for (const [key, wanted] of all) {
      const known = this.shown.get(key);
      if (JSON.stringify(known?.wanted) === JSON.stringify(wanted)) continue;
      const { line } = wanted.location.range.start;
      const range = new vscode.Range(line, 0, line, 0);
      const thread = known?.thread ?? this.create(wanted, range);
      thread.range = range;
      thread.comments = wanted.comments;
      this.shown.set(key, { thread, wanted });
    }
  }

  private create(
    { location, label, comments, question, canReply }: Wanted,
    range: vscode.Range,
  ): vscode.CommentThread {
    const thread = this.controller.createCommentThread(
      vscode.Uri.parse(location.uri),
      range,
      comments,
    );
    thread.label = label;
    thread.contextValue = question ? "escalation" : "comment";
    thread.canReply = canReply;
    thread.collapsibleState = Expanded;
    if (question) thread.state = vscode.CommentThreadState.Unresolved;
    return thread;
  }

  private *wanted(): Generator<[string, Wanted]> {
    for (const { root, status, proposals } of this.projects.all) {
      for (const escalation of status.escalations) {
        const { id, level, location } = escalation;
        const comments = describe(escalation).map((body) => this.comment("Ferry", body));
        yield [
          `${root} ${id}`,
          {
            location,
            label: `${level} needs an answer`,
            comments,
            question: { root, id },
            canReply: true,
          },
        ];
      }
      for (const { level, comments } of proposals) {
        const byLine = new Map<string, Wanted>();
        for (const comment of comments) {
          const { location, kind, body, text, awaiting } = comment;
          if (!location) continue;
          const key = `${location.uri}:${location.range.start.line}`;
          const thread = byLine.get(key) ?? {
            location,
            label: `${kind === "question" ? "Question" : "Comment"} on ${level}`,
            comments: [],
            canReply: level !== "refine",
          };
          thread.comments.push({
            ...this.comment(speakerOf(comment), markdown(literal(body ?? text))),
            label: awaiting ? "no answer yet" : undefined,
          });
          byLine.set(key, thread);
        }
        yield* byLine;
      }
    }
  }

  private comment(name: string, body: vscode.MarkdownString): vscode.Comment {
    const iconPath = name === PERSON ? undefined : this.avatar;
    return { author: { name, iconPath }, body, mode: vscode.CommentMode.Preview };
  }
}

/** The question with its answers, and then its grounds: the editor clips a long comment. */
function describe(escalation: Escalation): vscode.MarkdownString[] {
  const { question, happened, tried, evidence } = escalation;
  const list = (title: string, items: string[], total: number): string | false =>
    total > 0 &&
    [
      `**${title}**${total > SHOWN ? ` (${SHOWN} of ${total})` : ""}\n`,
      ...items.map((item) => `- ${literal(item)}`),
    ].join("\n");
  const findings = evidence.slice(0, SHOWN).map(({ message }) => message);
  return [
    markdown(`### ${literal(question)}`, literal(happened), answers(escalation)),
    markdown(
      list("Tried", tried.slice(-SHOWN), tried.length),
      list("Evidence", findings, evidence.length),
    ),
  ].filter(({ value }) => value !== "");
}
