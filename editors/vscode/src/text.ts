/** Words for the screen. Whatever an agent or a program wrote passes through here to stay text. */

import type { Hunk, Level, Omission, Spend, Status } from "./protocol";

/** How many characters of a level's name a row shows. */
const LONGEST_NAME = 16;

/** Markdown that reads exactly as `text` does, except that `code` is set as code. */
export function literal(text: string): string {
  const line = (source: string): string =>
    source.trim().replace(/`[^`]+`|[!-/:-@[-`{-~]/g, (it) => (it.length > 1 ? it : `\\${it}`));
  return text
    .trim()
    .split(/\r\n?|\n/)
    .map(line)
    .join("  \n");
}

/** A Markdown code block that nothing in `text` can close. */
export function codeBlock(text: string): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}text\n${text.trimEnd()}\n${fence}`;
}

/** For notifications, prompts and the status bar, which make links of `[a](b)` and icons of `$(a)`. */
export function inert(text: string): string {
  return text.replace(/([\]$])\(/g, "$1\u200b(");
}

/** The first line that says anything. */
export function headline(text: string): string {
  return text.trim().split("\n", 1)[0]?.trim() ?? "";
}

/** The server's messages start in lower case, as a terminal's do. */
export function sentence(text: string): string {
  return text.replace(/^[a-z]+(?=[ ;:,])/, (word) => word.charAt(0).toUpperCase() + word.slice(1));
}

/** "1 case", "1,200 cases". */
export function count(amount: number, noun: string): string {
  return `${amount.toLocaleString("en")} ${noun}${amount === 1 ? "" : "s"}`;
}

/** Joins the parts that there are with a dot. */
export function dotted(...parts: (string | false | null | undefined)[]): string {
  return parts.filter(Boolean).join(" · ");
}

/** "40/52 cases, 3 waived" once the level has been judged, and "52 cases" before. */
export function score(level: Level, { waived = {} }: Pick<Status, "waived"> = {}): string {
  const cases = count(level.cases, "case");
  if (level.passed == null) return cases;
  const excused = waived[level.id];
  return `${level.passed.toLocaleString("en")}/${cases}${excused ? `, ${excused} waived` : ""}`;
}

/** How a level stands, in a few words. */
export function stateOf(
  { id, state }: Pick<Level, "id" | "state">,
  { running, failing = {} }: Pick<Status, "running" | "failing">,
): string {
  const broken = failing[id];
  if (broken) return `fails ${count(broken, "case")}`;
  return state === "translating" && !running ? "needs a run" : state.replace("-", " ");
}

/** What the person made of a hunk, once it is decided. */
export function decisionOn({
  kept,
  sent_back,
}: Pick<Hunk, "kept" | "sent_back">): string | undefined {
  if (kept == null) return undefined;
  if (kept) return "accepted";
  return sent_back ? "sent back" : "dropped";
}

/** How many cases run a hunk, if it has code and that is measured. */
export function casesOf({ evidence }: Pick<Hunk, "evidence">): string | undefined {
  return evidence?.has_code ? count(evidence.cases, "case") : undefined;
}

/** A level's id and name, short enough to leave room for what a row says after it. */
export function levelLabel(id: string, name: string): string {
  const letters = Array.from(name);
  if (letters.length <= LONGEST_NAME) return `${id} ${name}`;
  return `${id} ${letters
    .slice(0, LONGEST_NAME - 1)
    .join("")
    .trimEnd()}…`;
}

/** The levels of the stride that holds a level, lowest first, if there are several. */
export function strideOf({ levels }: Pick<Status, "levels">, id: string): string[] | undefined {
  return levels.find((level) => level.id === id)?.stride;
}

/** "FL2 to FL5". */
export function strideName(stride: string[]): string {
  return [stride[0], stride.at(-1)].join(" to ");
}

/** What the rest of the migration may take, if anything is left. */
export function outlook({ estimate }: Pick<Status, "estimate">): string | undefined {
  const { remaining, measured_levels, range } = estimate;
  if (remaining.seconds <= 0) return undefined;
  if (range) return `${range.map(cost).join(" to ")} to go, judging by other projects.`;
  const basis =
    measured_levels > 0 ? `${count(measured_levels, "level")} so far` : "published runs";
  return `About ${cost(remaining)} to go, judging by ${basis}.`;
}

/** "3 omissions", or nothing where the verdict covers everything. */
export function omissionCount({ omissions = [] }: Pick<Status, "omissions">): string | undefined {
  return omissions.length > 0 ? count(omissions.length, "omission") : undefined;
}

/** "Set aside: 2 cases on which the C is no sound judge". */
export function omissionLine({ kind, summary }: Omission): string {
  return sentence(`${kind.replace("-", " ")}: ${summary}`);
}

/** A Markdown list with one line of text for each item. */
export function bullets(items: string[]): string {
  return items.map((item) => `- ${literal(item.replace(/\s+/g, " "))}`).join("\n");
}

/** The most telling measure that the agents gave: money, else tokens, else time. */
export function cost({ usd, tokens, seconds }: Spend): string {
  if (usd > 0) return `$${usd.toFixed(2)}`;
  if (tokens > 0) return `${tokens.toLocaleString("en", { notation: "compact" })} tokens`;
  if (seconds >= 5400) return `${(seconds / 3600).toFixed(1)} h`;
  return seconds >= 90 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds)} s`;
}
