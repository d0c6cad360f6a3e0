/** Words for the screen. Whatever an agent or a program wrote passes through here to stay text. */

import type { Level, Omission, Spend, Status } from "./protocol";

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

/** "40/52 cases" once the level has been judged, and "52 cases" before. */
export function score(level: Level): string {
  const cases = count(level.cases, "case");
  return level.passed == null ? cases : `${level.passed.toLocaleString("en")}/${cases}`;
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
