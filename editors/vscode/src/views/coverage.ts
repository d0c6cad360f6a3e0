/** The lines of Rust that the cases run, in the editor's own coverage view. */

import * as vscode from "vscode";
import type { Projects } from "../projects";
import type { Coverage, InProject } from "../protocol";
import type { Server } from "../server";
import { count } from "../text";
import { attempt } from "../ui";

/** Marks the test item of a whole project. Evidence is measured for all of a level's cases at once. */
export const PROJECT = new vscode.TestTag("project");

export class CoverageView {
  private readonly profile: vscode.TestRunProfile;
  private readonly details = new WeakMap<vscode.FileCoverage, vscode.StatementCoverage[]>();

  constructor(
    private readonly server: Server,
    private readonly projects: Projects,
    private readonly controller: vscode.TestController,
  ) {
    const run = (request: vscode.TestRunRequest): Promise<void> =>
      attempt(async () => {
        const project = await projects.choose({ root: request.include?.[0]?.id });
        if (project) await this.show({ root: project.root }, request);
      });
    const { Coverage } = vscode.TestRunProfileKind;
    this.profile = controller.createRunProfile("Coverage", Coverage, run, true, PROJECT);
    this.profile.loadDetailedCoverage = (_, file) => Promise.resolve(this.details.get(file) ?? []);
  }

  /** Shows the given level, or else the proposal that is next, or else the newest Rust. */
  async show(
    { root, level }: InProject & { level?: string },
    request = new vscode.TestRunRequest([], undefined, this.profile),
  ): Promise<void> {
    const measured = await this.server.request("ferry/coverage", { root });
    const wanted = level ?? this.projects.get(root)?.proposals[0]?.level;
    const coverage = wanted ? measured.find((it) => it.level === wanted) : measured.at(-1);
    if (!coverage) {
      throw new Error(
        `the evidence of ${wanted ?? "the Rust"} is not measured yet\n` +
          "hint: with ferry.evidence on, it is measured once one of its files is open",
      );
    }
    const name = `${coverage.level}, ${count(coverage.cases, "case")}`;
    const run = this.controller.createTestRun(request, name, false);
    for (const file of coverage.files) run.addCoverage(this.fileCoverage(file));
    run.end();
  }

  private fileCoverage({ path, lines }: Coverage["files"][number]): vscode.FileCoverage {
    const statements = lines.map(
      ([line, cases]) => new vscode.StatementCoverage(cases, new vscode.Position(line, 0)),
    );
    const file = vscode.FileCoverage.fromDetails(vscode.Uri.file(path), statements);
    this.details.set(file, statements);
    return file;
  }
}
