/** Words for the translator: a comment that sends code back, a question, and a reply. */

import * as vscode from "vscode";
import type { DiffEditor } from "../diffEditor";
import type { Selection } from "../protocol";
import type { Server } from "../server";
import { inert } from "../text";
import { explain, type Handlers, report, setContext } from "../ui";
import type { Threads } from "../views/threads";

/** What the person's words are for. */
interface Purpose {
  isQuestion: boolean;
  title: string;
  prompt: string;
  send: (selection: Selection & { message: string }) => Promise<void>;
}

export class Conversation {
  constructor(
    private readonly server: Server,
    private readonly editor: DiffEditor,
    private readonly threads: Threads,
  ) {}

  /** Asks what is wrong, and gives the answer to `send`. */
  comment(selection: Selection, send: Purpose["send"]): Promise<void> {
    return this.begin(selection, {
      isQuestion: false,
      title: `Send ${selection.level} Back`,
      prompt: "What should the translator change?",
      send,
    });
  }

  ask(selection: Selection): Promise<void> {
    return this.begin(selection, {
      isQuestion: true,
      title: `Ask About ${selection.level}`,
      prompt: "The translator answers, and changes nothing.",
      send: async (question) => {
        report(await this.server.execute("ferry.ask", question));
      },
    });
  }

  /** The buttons under a thread's form. */
  commands(): Handlers {
    return {
      "ferry.comment.send": (form: vscode.CommentReply) => this.submit("ferry.reject", form),
      "ferry.comment.ask": (form: vscode.CommentReply) => this.submit("ferry.ask", form),
      "ferry.comment.reply": (form: vscode.CommentReply) => this.submit("ferry.ask", form),
      "ferry.comment.cancel": ({ thread }: vscode.CommentReply) => {
        thread.dispose();
      },
    };
  }

  /** Takes the words in a new thread on a hunk that is in view, and otherwise in a box. */
  private async begin(selection: Selection, purpose: Purpose): Promise<void> {
    const spot = this.editor.moveInto(selection);
    if (!spot) return this.inBox(selection, purpose, "");
    // Where a line has a thread, the editor would fold that and start no other.
    if (this.threads.isAt(spot.uri, spot.line)) {
      const line = await this.editor.lineAt(spot.uri, spot.line);
      return this.inBox(line ?? selection, purpose, "");
    }
    // This decides which of the form's buttons comes first, and so what Ctrl+Enter does.
    setContext("asking", purpose.isQuestion);
    await vscode.commands.executeCommand("workbench.action.addComment");
  }

  /** The box comes back with the person's words if the server refuses them. */
  private async inBox(selection: Selection, purpose: Purpose, value: string): Promise<void> {
    const lack = purpose.isQuestion ? "A question needs words." : "A rejection needs a reason.";
    const message = await vscode.window.showInputBox({
      title: purpose.title,
      prompt: purpose.prompt,
      value,
      ignoreFocusOut: true,
      validateInput: (text) => (text.trim() ? undefined : lack),
    });
    if (!message) return;
    try {
      await purpose.send({ ...selection, message });
    } catch (error) {
      // The person has now been told if the proposal has changed, and may send the words anyway.
      const again = { ...purpose, prompt: inert(explain(error)) };
      await this.inBox({ ...selection, proposal: undefined }, again, message);
    }
  }

  /** A new thread stays if the server refuses, and the person's words with it. */
  private async submit(
    command: "ferry.reject" | "ferry.ask",
    { thread, text }: vscode.CommentReply,
  ): Promise<void> {
    const selection = await this.editor.lineAt(thread.uri, thread.range?.end.line ?? 0);
    if (!selection) throw new Error("this line is no longer part of a proposal");
    report(await this.server.execute(command, { ...selection, message: text }));
    if (thread.comments.length === 0) thread.dispose();
    // The keys of a review work only in the code.
    await vscode.commands.executeCommand("workbench.action.focusActiveEditorGroup");
  }
}
