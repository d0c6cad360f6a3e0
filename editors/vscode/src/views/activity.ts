/** The step in hand, and under it what the agent says and does, newest first. */

import type { Project } from "../projects";
import type { Status } from "../protocol";
import { dotted, inert, omissionCount, sentence, strideName, strideOf } from "../text";
import { icon } from "../ui";
import { hasFailed } from "./ladder";
import { click, type Row, type Section } from "./tree";

export function activity({ root, status, activity }: Project): Section {
  const target = { root };
  const { words, symbol } = phase(status);
  const step: Row = { id: `${root} step`, label: inert(words), iconPath: icon(symbol), target };
  const said = (activity?.lines ?? []).filter((line) => line.trim() !== "").reverse();
  const command = click("ferry.show.log", target);
  const lines = said.map((line): Row => ({
    label: "",
    description: line,
    tooltip: line,
    command,
    target,
  }));
  const { task } = status;
  const stride = task && strideOf(status, task.level);
  return {
    rows: [step, ...lines],
    summary: task
      ? dotted(stride ? strideName(stride) : task.level, task.stage, task.agent)
      : undefined,
  };
}

/** What the migration is doing or waiting for, with the name of its icon. */
export function phase(status: Status): { words: string; symbol: string } {
  const { progress, running } = status;
  if (running && progress && !status.waiting) {
    const share = progress.total > 0 && `${progress.done} of ${progress.total}`;
    return { words: dotted(sentence(progress.step), share), symbol: "loading~spin" };
  }
  if (status.done) {
    return {
      words: dotted("Every level is accepted", omissionCount(status)),
      symbol: "pass-filled",
    };
  }
  if (hasFailed(status)) return { words: "The run failed", symbol: "error" };
  if (status.escalations.length > 0)
    return { words: "Waiting for your answer", symbol: "question" };
  if (!running && status.outdated)
    return { words: `Outdated: ${status.outdated}`, symbol: "warning" };
  if (!running && status.ending?.why === "halted")
    return { words: "Paused", symbol: "debug-pause" };
  if (status.proposals.some(({ ready }) => ready))
    return { words: "Waiting for your review", symbol: "git-pull-request" };
  if (running) return { words: "Running", symbol: "loading~spin" };
  return status.record
    ? { words: "Paused", symbol: "debug-pause" }
    : { words: "Not started", symbol: "play" };
}
