/** The ladder's rows for what the verdict does not cover. */

import * as vscode from "vscode";
import type { Omission, OmissionKind, Status } from "../protocol";
import { bullets, count, inert, literal, omissionLine } from "../text";
import { icon, markdown } from "../ui";
import type { Row } from "./tree";

/** How many details a tooltip lists. The row's children have them all. */
const DETAILS_IN_TOOLTIP = 10;

const ICONS: Record<OmissionKind, vscode.ThemeIcon> = {
  waived: icon("law", "list.warningForeground"),
  "set-aside": icon("debug-step-over", "list.warningForeground"),
  "left-out": icon("circle-slash", "list.warningForeground"),
  "not-measured": icon("eye-closed", "list.warningForeground"),
};

const { Collapsed, Expanded, None } = vscode.TreeItemCollapsibleState;

/** One row with the omissions under it, or no row if there are none. */
export function omissionRows({ root, done, omissions = [] }: Status): Row[] {
  if (omissions.length === 0) return [];
  const group: Row = {
    // The editor remembers by id whether a row is open, so a new id opens it when the port is done.
    id: `${root} omissions ${done ? "done" : "in progress"}`,
    label: count(omissions.length, "omission"),
    description: "what the verdict does not cover",
    tooltip: markdown(bullets(omissions.map(omissionLine))),
    iconPath: icon("info", "list.warningForeground"),
    collapsibleState: done ? Expanded : Collapsed,
    children: omissions.map((omission) => omissionRow(root, omission)),
    target: { root },
  };
  return [group];
}

function omissionRow(root: string, omission: Omission): Row {
  const target = { root };
  const line = omissionLine(omission);
  const { details } = omission;
  const unlisted = details.length - DETAILS_IN_TOOLTIP;
  return {
    label: inert(line),
    tooltip: markdown(
      literal(line),
      bullets(details.slice(0, DETAILS_IN_TOOLTIP)),
      unlisted > 0 && `And ${unlisted} more.`,
    ),
    iconPath: ICONS[omission.kind],
    collapsibleState: details.length > 0 ? Collapsed : None,
    children: details.map((detail) => ({ label: inert(detail), tooltip: detail, target })),
    target,
  };
}
