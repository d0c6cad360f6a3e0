/** Deciding hunks, files and levels, and moving between them. */

import * as vscode from "vscode";
import type { Location } from "vscode-languageclient";
import { type DiffEditor, includes, type Place, wholeLevel } from "../diffEditor";
import type { Projects } from "../projects";
import type { Decided, InProject, Selection } from "../protocol";
import type { Server } from "../server";
import { showChanges } from "../snapshots";
import { count, decisionOn, dotted, inert } from "../text";
import { choose, type Handlers, report, setting, tell } from "../ui";
import { isPending, labelOf } from "../views/proposals";
import { type Given, targetOf } from "../views/tree";
import type { Conversation } from "./conversation";

type Find = () => Promise<Selection | undefined> | Selection;
type Act = (selection: Selection) => Promise<void>;

export function reviewCommands(
  server: Server,
  projects: Projects,
  editor: DiffEditor,
  conversation: Conversation,
): Handlers {
  const accept: Act = (selection) =>
    decide(selection, () =>
      server.execute("ferry.accept", { ...selection, visited: [...editor.visited] }),
    );
  const reject: Act = (selection) =>
    decide(selection, () => server.execute("ferry.reject", selection));
  const comment: Act = (selection) => conversation.comment(selection, reject);
  const ask: Act = (selection) => conversation.ask(selection);

  /** A person who decides the hunk at the cursor is taken on to the next pending one. */
  async function decide(selection: Selection, send: () => Promise<Decided>): Promise<void> {
    const cursor = editor.atCursor();
    const isPartial = (selection.hunks ?? []).length > 1;
    const chosen = editor.shown().filter((place) => includes(selection, place));
    // Accepting the folded hunks leaves a person who is reading another one where they are.
    const here = chosen.find(({ hunk }) => hunk === cursor?.hunk || !isPartial);
    const decided = editor.find(selection)?.proposal;
    const next = here && nextAfter(selection, here);
    const outcome = await send();
    report(outcome);
    if (here && next && editor.isAt(here) && setting("advanceAfterDecision")) {
      await editor.open(next);
    }
    if (decided && outcome.result === "landed") await editor.close(decided);
  }

  /** The pending hunk to go on with: of the same level if it has one, and a folded one last. */
  function nextAfter(selection: Selection, here: Place): Place | undefined {
    const isReordered = takeNewOrder(here);
    const places = editor.places(selection.root);
    const start = isReordered ? 0 : places.findIndex(({ hunk }) => hunk === here.hunk);
    const rest = startingAt(places, start).filter(
      (place) => isPending(place.hunk) && !includes(selection, place),
    );
    const own = rest.filter(({ proposal }) => proposal.level === here.proposal.level);
    return own.find(({ hunk }) => !hunk.folded) ?? own[0] ?? rest[0];
  }

  /** Takes up the order that evidence has brought, if it has. The review then starts from its top. */
  function takeNewOrder({ root, proposal }: Place): boolean {
    const isBehind = projects.order.isBehind(root, proposal);
    if (isBehind) projects.reorder();
    return isBehind;
  }

  async function acceptFolded(level: Selection): Promise<void> {
    const folded = editor
      .places(level.root)
      .filter(({ proposal, hunk }) => proposal.level === level.level && hunk.folded)
      .filter(({ hunk }) => isPending(hunk));
    if (folded.length === 0) tell(`${level.level} has no folded hunk left`);
    else await accept({ ...level, hunks: folded.map(({ hunk }) => hunk.id) });
  }

  /** The hunk at the cursor, or else its line. In the summary it is the whole level. */
  async function placeToAskAbout(): Promise<Selection | undefined> {
    const active = vscode.window.activeTextEditor;
    if (!active || editor.shown().length === 0) return chosenLevel();
    const { uri } = active.document;
    const { line } = active.selection.active;
    return (await editor.hunkAt(uri, line)) ?? (await editor.lineAt(uri, line)) ?? chosenLevel();
  }

  /** The hunk at the cursor if it is decided, and otherwise the person's pick of those that are. */
  async function decidedHunk(): Promise<Selection | undefined> {
    const cursor = editor.atCursor();
    const project = await projects.choose(editor.level());
    if (!project) return undefined;
    const decided = editor.places(project.root).filter(({ hunk }) => !isPending(hunk));
    const place =
      decided.find(({ hunk }) => hunk === cursor?.hunk) ??
      (await choose(decided, {
        title: "Undo the Decision on Which Hunk?",
        none: "no hunk of a proposal is decided\nhint: “Ferry: Undo Last Decision” takes back a landing",
        item: ({ proposal, hunk }) => ({
          label: inert(labelOf(hunk)),
          description: inert(
            dotted(decisionOn(hunk), proposal.level, `${hunk.path}:${hunk.new.start + 1}`),
          ),
        }),
      }));
    return place && { ...wholeLevel(place), hunks: [place.hunk.id] };
  }

  async function showSinceReview({ root, level }: Selection): Promise<void> {
    const { files } = await server.execute("ferry.showSinceReview", { root, level });
    await showChanges(`${level} since your review`, files);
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
    return editor.level() ?? pickedLevel();
  }

  /** A stride's files hold several levels, so the person says which of them they mean. */
  async function levelToDecide(): Promise<Selection | undefined> {
    const whole = await chosenLevel();
    const status = whole && projects.get(whole.root)?.status;
    const levels = status?.levels.filter(({ stride }) => stride?.at(-1) === whole?.level) ?? [];
    if (!whole || levels.length === 0) return whole;
    const level = await choose(levels, {
      title: "Which Level of the Stride?",
      none: "the stride has no levels",
      item: ({ id, name }) => ({
        label: inert(`${id} ${name}`),
        description: id === whole.level ? "the whole stride" : undefined,
      }),
    });
    return level && { ...whole, level: level.id };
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
    const level = editor.level();
    const project = await projects.choose(level);
    if (!project) return;
    const cursor = editor.atCursor();
    const line = editor.cursor() ?? 0;
    const inFile = editor.shown().sort((a, b) => a.hunk.new.start - b.hunk.new.start);
    // From between two hunks, the step goes to the nearer one in its direction.
    const nearest =
      direction > 0
        ? inFile.find(({ hunk }) => hunk.new.start > line)
        : inFile.findLast(({ hunk }) => hunk.new.start < line);
    const here = cursor ?? nearest ?? inFile.at(direction > 0 ? -1 : 0);
    const isReordered = here !== undefined && direction > 0 && takeNewOrder(here);
    const places = editor.places(project.root);
    let start = places.findIndex(({ proposal }) => proposal.level === level?.level);
    if (here && !isReordered) {
      const isPassed = cursor !== undefined || nearest === undefined;
      const index = places.findIndex(({ hunk }) => hunk === here.hunk);
      start = isPassed === direction > 0 ? index + 1 : index;
    }
    const round = startingAt(places, Math.max(0, start));
    const place = round.filter(({ hunk }) => isPending(hunk)).at(direction > 0 ? 0 : -1);
    if (place) await editor.open(place);
    else tell("No hunk is pending");
  }

  async function open(selection: Selection): Promise<void> {
    const place = editor.find(selection);
    if (place) await editor.open(place);
  }

  /** Takes back the decision on the given hunks, or else the latest one, and goes to its hunk. */
  async function undo(target: InProject | Selection | undefined): Promise<void> {
    const project = await projects.choose(target);
    if (!project) return;
    const { root } = project;
    const { message, hunk } = await server.execute("ferry.undo", { ...target, root });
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

  /** Whether this is a hunk's or a group's row that evidence may have put under the pointer a moment ago. */
  function hasJustMoved(given: NonNullable<Given<Selection>>): boolean {
    if (!("target" in given)) return false;
    const canMove = given.target.hunks !== undefined || given.contextValue?.startsWith("group");
    const place = canMove && editor.find(given.target);
    return place ? projects.order.hasJustMoved(place.root, place.proposal) : false;
  }

  /** A command that acts on the row that it is given, or else on what `find` finds. */
  const on =
    (find: Find, act: Act) =>
    async (...given: Given<Selection>[]): Promise<void> => {
      // The editor loses a row that is clicked while its view redraws. What is open is no stand-in.
      if (given.length > 0 && (!given[0] || hasJustMoved(given[0])))
        throw new Error("the list changed under the click, so nothing was done\nhint: click again");
      const selection = targetOf(given[0]) ?? (await find());
      if (selection) await act(selection);
    };

  server.intercept({
    "ferry.accept": accept,
    "ferry.reject": reject,
    "ferry.comment": comment,
    "ferry.showHunk": (selection: Selection) => editor.reveal(selection),
    "ferry.ask": ask,
    "ferry.showSummary": (level: Selection) => editor.openSummary(level),
    "ferry.showSinceReview": showSinceReview,
    "ferry.undo": undo,
  });
  return {
    "ferry.review.open": on(pickedLevel, open),
    "ferry.review.next": () => step(1),
    "ferry.review.previous": () => step(-1),
    "ferry.review.reorder": () => {
      projects.reorder();
    },
    // The view's button is given whichever row has the focus, and is not about that row's hunk.
    "ferry.review.undo": (given: Given<InProject>) => {
      const target = targetOf(given);
      return undo(target && { root: target.root });
    },
    "ferry.hunk.undo": oneAtATime(on(decidedHunk, undo)),
    "ferry.hunk.ask": on(placeToAskAbout, ask),
    "ferry.level.acceptFolded": oneAtATime(on(chosenLevel, acceptFolded)),
    "ferry.level.showSummary": on(chosenLevel, (level) => editor.openSummary(level)),
    "ferry.level.showSinceReview": on(chosenLevel, showSinceReview),
    "ferry.hunk.accept": oneAtATime(on(hunkAtCursor, accept)),
    "ferry.hunk.reject": on(hunkAtCursor, comment),
    "ferry.hunk.drop": oneAtATime(on(hunkAtCursor, reject)),
    "ferry.file.accept": oneAtATime(on(shownFile, accept)),
    "ferry.level.accept": on(levelToDecide, accept),
    "ferry.level.reject": on(levelToDecide, comment),
    "ferry.comment.open": ({ uri, range }: Location) =>
      editor.openLine(vscode.Uri.parse(uri), range.start.line),
  };
}

/** All of `places`, from `start` on and round again. */
function startingAt(places: Place[], start: number): Place[] {
  return [...places.slice(start), ...places.slice(0, start)];
}
