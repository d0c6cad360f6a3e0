/** The language server's commands and `ferry/…` methods, as docs/protocol.md gives them. */

import type { Location, Range } from "vscode-languageclient";

export type Choice = "accept" | "reject" | "reply";
export type Language = "c" | "rust";
export type LevelState = "planned" | "reduced" | "translating" | "in-review" | "accepted";

/** Where one migration stands. */
export interface Status {
  root: string;
  /** Higher in a later status of the same server. */
  revision?: number;
  done: boolean;
  /** Why the port is not done although every level is accepted. */
  outdated?: string | null;
  running: boolean;
  /** The run has nothing to do until a person acts. */
  waiting: boolean;
  progress?: { step: string; done: number; total: number } | null;
  ending?: { why: string; message?: string | null; hint?: string | null } | null;
  record?: { cases: number; flaky: number; weak: number; coverage: number } | null;
  levels: Level[];
  refinement?: Level | null;
  /** By level, how many of its own cases `rust/` fails. An older `ferry` program sends none. */
  failing?: Record<string, number>;
  /** By level, how many of its cases are waived. */
  waived?: Record<string, number>;
  task?: { id: number; level: string; stage: string; agent: string } | null;
  proposals: ProposalSummary[];
  escalations: Escalation[];
  /** An older `ferry` program sends none. */
  omissions?: Omission[];
  spend: Spend;
  spend_by_role: Record<string, Spend>;
  /** It has a range until a level is measured. */
  estimate: { remaining: Spend; measured_levels: number; range?: [Spend, Spend] | null };
  undo?: string | null;
}

export type OmissionKind = "waived" | "set-aside" | "left-out" | "not-measured";

/** Something that the verdict does not cover. */
export interface Omission {
  kind: OmissionKind;
  summary: string;
  details: string[];
}

export interface Level {
  id: string;
  name: string;
  state: LevelState;
  cases: number;
  passed?: number | null;
  c_lines: number;
  verdict?: string | null;
  spend: Spend;
  /** The levels of its stride, if there are several. The last has the task and the proposal. */
  stride?: string[];
}

export interface Spend {
  tokens: number;
  usd: number;
  seconds: number;
}

export interface Activity {
  root: string;
  task: number;
  lines: string[];
}

export interface Finding {
  rule: string;
  message: string;
  detail?: string | null;
}

export interface Escalation {
  id: number;
  level: string;
  question: string;
  happened: string;
  tried: string[];
  evidence: Finding[];
  recommended: Choice;
  on_accept: string;
  on_reject: string;
  location: Location;
}

export interface ProposalSummary {
  level: string;
  name: string;
  proposal: string;
  ready: boolean;
  hunks: number;
  pending: number;
  /** Until it is measured, the ranks rest on the hunks' text. An older `ferry` program sends none. */
  evidence?: "pending" | "measured" | "failed";
}

export interface Proposal extends ProposalSummary {
  files: ProposedFile[];
  comments: Comment[];
  /** The level's C functions that have no Rust. Their lines count from 1. */
  unported?: { file: string; name: string; line: number }[];
  summary?: string;
  since_review?: { files: Pair[] } | null;
  /** Its level's `stride`, which `Projects` copies from the status. */
  stride?: string[];
}

/** One file before and after a level. */
export interface Pair {
  file: string;
  base: string;
  result: string;
  change: "added" | "removed" | "modified";
}

export interface ProposedFile extends Pair {
  hunks: Hunk[];
}

export interface Hunk {
  id: string;
  path: string;
  new: { start: number; end: number };
  removed: string;
  added: string;
  kept?: boolean | null;
  /** It went back with a comment, and was not dropped. */
  sent_back?: boolean;
  changed_since_review?: boolean;
  /** Its place in the order of risk, from 1. */
  rank?: number;
  /** In a stride, the level that it belongs to, once that is measured. */
  group?: string | null;
  item?: string | null;
  folded?: "kit" | "lock" | "table" | "reformatting" | null;
  /** The weightiest first. */
  risks?: { kind: string; text: string }[];
  evidence?: {
    cases: number;
    has_code: boolean;
    lines_not_run: number[];
    c_functions: string[];
  } | null;
}

/** A function of a document, and the same one in the other language. */
export interface Counterpart {
  range: Range;
  location: Location;
}

export interface Coverage {
  level: string;
  cases: number;
  /** Each line with code, from 0, and how many cases run it. */
  files: { path: string; lines: [number, number][] }[];
}

export interface Suspect {
  name: string;
  text: string;
  rust?: Location | null;
  c?: Location | null;
}

export interface Suspects extends AtCase {
  basis: string;
  suspects: Suspect[];
  /** The arguments with which `ferry` stops a debugger at the first suspect. */
  debug: string[];
}

/** A hunk in an open document. */
export interface PlacedHunk extends Hunk {
  root: string;
  level: string;
  proposal: string;
  /** Whether the document holds the hunk's removed text or its added text. */
  side: "base" | "result";
  range: Range;
}

export interface Comment {
  author: "person" | "reviewer" | "ferry";
  text: string;
  location?: Location | null;
  kind?: "comment" | "question" | "answer";
  /** `author` has "ferry" for the translator, and `text` then says who answers. */
  speaker?: "person" | "translator" | "reviewer" | "ferry";
  body?: string;
  /** The translator has yet to answer. */
  awaiting?: boolean;
}

export interface Case {
  name: string;
  path: string;
  level?: string | null;
  state: "passing" | "failing" | "untried" | "waived" | "flaky";
  weak: boolean;
  message?: string | null;
  diff?: string | null;
}

export interface Checked {
  job: number;
  findings: Finding[];
  cases: Case[];
  error?: string | null;
}

export interface InProject {
  root: string;
}

export interface AtLevel extends InProject {
  level: string;
}

export interface AtCase extends InProject {
  case: string;
}

/** What a decision is about: hunks by id, by `FILE:LINE` or by file, or else the whole level. */
export interface Selection extends AtLevel {
  proposal?: string;
  hunks?: string[];
}

/** Names an escalation. */
export interface Question extends InProject {
  id: number;
}

export interface Outcome {
  message: string;
  /** Things did not go on as the person would expect. */
  warning?: boolean;
}

export interface Decided extends Outcome {
  result: "noted" | "sent-back" | "landed" | "conflicted";
}

export interface View {
  path: string;
  line: number;
}

/** Each command's argument and result. */
export interface Commands {
  "ferry.init": [InProject, View];
  "ferry.start": [InProject & { until?: string; agent?: string }, Outcome];
  "ferry.pause": [InProject, Outcome];
  "ferry.stop": [InProject, Outcome];
  "ferry.check": [InProject & { level?: string; cases?: string[] }, { job: number }];
  "ferry.reach": [InProject & View, Outcome];
  "ferry.refine": [InProject, Outcome];
  "ferry.accept": [Selection & { visited: string[] }, Decided];
  "ferry.reject": [Selection & { message?: string }, Decided];
  "ferry.answer": [Question & { choice: Choice; message: string; standing: boolean }, Outcome];
  "ferry.ask": [Selection & { message: string }, Outcome];
  "ferry.undo": [InProject | Selection, Outcome & { hunk?: Omit<Selection, "root"> | null }];
  "ferry.rollback": [AtLevel & { redo: boolean }, Outcome];
  "ferry.showDiff": [AtLevel & { language: Language }, { files: Pair[] }];
  "ferry.showSummary": [AtLevel, View];
  "ferry.showSinceReview": [AtLevel, { files: Pair[] }];
  "ferry.showSuspects": [AtCase, View];
  "ferry.showCase": [AtCase, { expected: string; actual: string }];
  "ferry.showEscalation": [Question, View];
  "ferry.showLog": [InProject, View];
  "ferry.showReport": [InProject, View];
}

/** Each request's parameters and result. */
export interface Requests {
  "ferry/status": [Record<string, never>, Status[]];
  "ferry/proposal": [AtLevel, Proposal];
  "ferry/hunks": [{ uri: string }, PlacedHunk[]];
  "ferry/counterparts": [{ uri: string }, Counterpart[]];
  "ferry/coverage": [InProject, Coverage[]];
  "ferry/cases": [InProject, Case[]];
  "ferry/agents": [InProject, { named: boolean; usable: string[] }];
  "ferry/activity": [InProject, Activity | null];
}

/** Each notification's parameters. */
export interface Notifications {
  "ferry/didChangeStatus": Status;
  "ferry/didChangeCases": InProject;
  "ferry/didAct": Activity;
  "ferry/didFindSuspects": Suspects;
  "ferry/checked": Checked;
}
