/** Deciding hunks, files and levels, and moving between them. */

import * as vscode from "vscode";
import { type DiffEditor, includes, type Place } from "../diffEditor";
import type { Projects } from "../projects";
import type { Decided, InProject, Selection } from "../protocol";
import type { Server } from "../server";
import { count, inert } from "../text";
import { choose, explain, type Handlers, report, setting, tell } from "../ui";
import { isPending } from "../views/proposals";
import { type Given, targetOf } from "../views/tree";

type Find = () => Promise<Selection | undefined> | Selection;
type Act = (selection: Selection) => Promise<void>;

export function reviewCommands(server: Server, projects: Projects, editor: DiffEditor): Handlers {
  const accept: Act = (selection) =>
    decide(selection, () =>
      server.execute("ferry.accept", { ...selection, visited: [...editor.visited] }),
    );
  const drop: Act = (selection) =>
    decide(selection, () => server.execute("ferry.reject", selection));

  /** A person who decides what is in the diff editor is taken on to the next pending hunk. */
  async function decide(selection: Selection, send: () => Promise<Decided>): Promise<void> {
    const here = editor.shown().find((place) => includes(selection, place));
    const places = editor.places(selection.root);
    const start = places.findLastIndex((place) => includes(selection, place));
    const rest = [...places.slice(start), ...places.slice(0, start)].filter(
      (place) => isPending(place.hunk) && !includes(selection, place),
    );
    const next = rest.find(({ proposal }) => proposal.level === selection.level) ?? rest[0];
    const outcome = await send();
    report(outcome);
    const stayed = here && editor.isAt(here);
    if (stayed && next && setting("advanceAfterDecision")) await editor.open(next);
    const decided = places[start]?.proposal;
    if (decided && outcome.result === "landed") await editor.close(decided);
  }

  /** Asks what is wrong: in a thread on a hunk that is in view, and otherwise in a box. */
  async function comment(selection: Selection): Promise<void> {
    const place = editor.find(selection);
    const isHunk = place && selection.hunks?.join() === place.hunk.id;
    if (isHunk && (await editor.startComment(place))) return;
    await askForComment(selection, "What should the translator change?", "");
  }

  /** The box comes back with the person's words if the server refuses them. */
  async function askForComment(selection: Selection, prompt: string, value: string): Promise<void> {
    const message = await vscode.window.showInputBox({
      title: `Send ${selection.level} Back`,
      prompt,
      value,
      ignoreFocusOut: true,
      validateInput: (text) => (text.trim() ? undefined : "A rejection needs a reason."),
    });
    if (!message) return;
    try {
      await decide(selection, () => server.execute("ferry.reject", { ...selection, message }));
    } catch (error) {
      // The person has now been told if the proposal has changed, and may send the words anyway.
      await askForComment({ ...selection, proposal: undefined }, inert(explain(error)), message);
    }
  }

  /** The thread stays if the server refuses, and the person's words with it. */
  async function sendBack({ thread, text }: vscode.CommentReply): Promise<void> {
    const selection = await editor.lineAt(thread.uri, thread.range?.end.line ?? 0);
    if (!selection) throw new Error("this line is no longer part of a hunk");
    report(await server.execute("ferry.reject", { ...selection, message: text }));
    thread.dispose();
  }

  async function hunkAtCursor(): Promise<Selection> {
    const active = vscode.window.activeTextEditor;
    const hunk = active && (await editor.hunkAt(active.document.uri, active.selection.active.line));
    if (!hunk) throw new Error("the cursor is not in a hunk\nhint: run “Ferry: Go to Next Hunk”");
    if (editor.shown().length === 0) {
      await editor.reveal(hunk);
      throw new Error("that file did not show the proposed code\nhint: decide here, where it does");
    }
    return hunk;
  }

  function shownFile(): Selection {
    const [place] = editor.shown();
    if (!place)
      throw new Error("no proposal is open\nhint: open one of its files from the Proposals view");
    return { ...wholeLevel(place), hunks: [place.file.file] };
  }

  async function chosenLevel(): Promise<Selection | undefined> {
    const [place] = editor.shown();
    return place ? wholeLevel(place) : pickedLevel();
  }

  async function pickedLevel(): Promise<Selection | undefined> {
    const project = await projects.choose();
    if (!project) return undefined;
    const proposal = await choose(project.proposals, {
      title: "Which Proposal?",
      none: "no proposal waits for review",
      item: ({ level, name, pending }) => ({
        label: inert(`${level} ${name}`),
        description: count(pending, "hunk"),
      }),
    });
    return proposal && wholeLevel({ root: project.root, proposal });
  }

  /** Opens the next pending hunk in `direction`, across files and levels, and round again. */
  async function step(direction: 1 | -1): Promise<void> {
    const shown = editor.shown();
    const project = await projects.choose(shown[0]);
    if (!project) return;
    const places = editor.places(project.root);
    const line = vscode.window.activeTextEditor?.selection.active.line ?? 0;
    const first = Math.max(
      0,
      places.findIndex(({ hunk }) => hunk === shown[0]?.hunk),
    );
    const behind = shown.filter(
      ({ hunk }) => hunk.new.start < (direction > 0 ? line + 1 : line),
    ).length;
    const round = [...places.slice(first + behind), ...places.slice(0, first + behind)];
    const place = round.filter(({ hunk }) => isPending(hunk)).at(direction > 0 ? 0 : -1);
    if (place) await editor.open(place);
    else tell("No hunk is pending");
  }

  async function open(selection: Selection): Promise<void> {
    const place = editor.find(selection);
    if (place) await editor.open(place);
  }

  /** Takes back the latest decision, and goes back to its hunk. */
  async function undo(given: Given<InProject>): Promise<void> {
    const project = await projects.choose(targetOf(given));
    if (!project) return;
    const { root } = project;
    const { message, hunk } = await server.execute("ferry.undo", { root });
    tell(message);
    if (hunk) await editor.reveal({ root, ...hunk });
  }

  let isDeciding = false;

  /**
   * Ignores a key that is pressed before the last press has been dealt with. It could only mean the
   * same hunk again, or one that is not on the screen yet. A row names its hunk, so it always counts.
   */
  const oneAtATime =
    (command: (...given: Given<Selection>[]) => Promise<void>) =>
    async (...given: Given<Selection>[]): Promise<void> => {
      if (targetOf(given[0])) return command(...given);
      if (isDeciding) return;
      isDeciding = true;
      try {
        await command(...given);
      } finally {
        isDeciding = false;
      }
    };

  /** A command that acts on the row that it is given, or else on what `find` finds. */
  const on =
    (find: Find, act: Act) =>
    async (...given: Given<Selection>[]): Promise<void> => {
      // The editor loses a row that is clicked while its view redraws. What is open is no stand-in.
      if (given.length > 0 && !given[0])
        throw new Error("the list changed under the click, so nothing was done\nhint: click again");
      const selection = targetOf(given[0]) ?? (await find());
      if (selection) await act(selection);
    };

  server.intercept({
    "ferry.accept": accept,
    "ferry.reject": drop,
    "ferry.comment": comment,
    "ferry.showHunk": (selection: Selection) => editor.reveal(selection),
    "ferry.undo": undo,
  });
  return {
    "ferry.review.open": on(pickedLevel, open),
    "ferry.review.next": () => step(1),
    "ferry.review.previous": () => step(-1),
    "ferry.review.undo": undo,
    "ferry.hunk.accept": oneAtATime(on(hunkAtCursor, accept)),
    "ferry.hunk.reject": on(hunkAtCursor, comment),
    "ferry.hunk.drop": oneAtATime(on(hunkAtCursor, drop)),
    "ferry.file.accept": oneAtATime(on(shownFile, accept)),
    "ferry.level.accept": on(chosenLevel, accept),
    "ferry.level.reject": on(chosenLevel, comment),
    "ferry.comment.send": sendBack,
    "ferry.comment.cancel": ({ thread }: vscode.CommentReply) => {
      thread.dispose();
    },
  };
}

function wholeLevel({ root, proposal }: Pick<Place, "root" | "proposal">): Selection {
  return { root, level: proposal.level, proposal: proposal.proposal };
}
