/** The cases, in the Test Explorer. */

import { readFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";
import { debugInTerminal } from "../debugger";
import type { Project, Projects } from "../projects";
import type { AtCase, Case, Checked } from "../protocol";
import type { Server } from "../server";
import { dotted } from "../text";
import { attempt, explain } from "../ui";
import { CoverageView, PROJECT } from "./coverage";

/** How many failures of one run come with expected against actual. */
const MAX_COMPARED = 50;

/** How many seconds to wait for the two sides of one failure. */
const COMPARE_PATIENCE = 30;

/** Marks the test item of one case. */
const CASE = new vscode.TestTag("case");

interface Sides {
  expected: string;
  actual: string;
}

/** One project's cases. */
interface Suite {
  root: string;
  item: vscode.TestItem;
  /** Each case's item, by the case's name. */
  items: Map<string, vscode.TestItem>;
  /** The result that each item shows. */
  results: Map<string, string>;
}

export class Cases implements vscode.Disposable {
  private readonly controller = vscode.tests.createTestController("ferry", "Ferry");
  readonly coverage: CoverageView;
  private readonly suites = new Map<string, Suite>();
  private loading: Promise<void> = Promise.resolve();

  constructor(
    private readonly server: Server,
    private readonly projects: Projects,
  ) {
    this.controller.createRunProfile(
      "Run",
      vscode.TestRunProfileKind.Run,
      (request, token) => this.run(request, token),
      true,
    );
    this.controller.createRunProfile(
      "Debug",
      vscode.TestRunProfileKind.Debug,
      (request) => attempt(() => this.debug(request)),
      true,
      CASE,
    );
    this.coverage = new CoverageView(server, projects, this.controller);
    server.on("ferry/didChangeCases", ({ root }) => {
      this.reload(root);
    });
    projects.onDidChange(() => {
      this.followProjects();
    });
  }

  /** The case that a test item stands for. */
  caseOf(item: vscode.TestItem | undefined): AtCase {
    const root = item?.parent?.parent?.id;
    if (!item || !root)
      throw new Error("this takes one case\nhint: choose it in the Test Explorer");
    return { root, case: item.id };
  }

  dispose(): void {
    this.controller.dispose();
  }

  private async debug({ include = [] }: vscode.TestRunRequest): Promise<void> {
    const { root, case: name } = this.caseOf(include.length === 1 ? include[0] : undefined);
    await debugInTerminal(root, name, ["debug", name]);
  }

  private followProjects(): void {
    for (const root of this.suites.keys()) {
      if (this.projects.get(root)) continue;
      this.suites.delete(root);
      this.controller.items.delete(root);
    }
    for (const { root, name } of this.projects.all) {
      if (this.suites.has(root)) continue;
      const item = this.controller.createTestItem(root, name);
      item.tags = [PROJECT];
      this.controller.items.add(item);
      this.suites.set(root, { root, item, items: new Map(), results: new Map() });
      this.reload(root);
    }
  }

  private reload(root: string): void {
    this.loading = this.loading.then(() => this.load(root)).catch(this.server.logError);
  }

  /** Lists a project's cases, and shows what the gates have found since the last time. */
  private async load(root: string): Promise<void> {
    const cases = await this.server.request("ferry/cases", { root });
    const [suite, project] = [this.suites.get(root), this.projects.get(root)];
    if (!suite || !project) return;
    this.list(suite, project, cases);
    const news = cases.filter((it) => (suite.results.get(it.name) ?? "untried") !== result(it));
    const items = news.flatMap(({ name }) => suite.items.get(name) ?? []);
    if (items.length === 0) return;
    const preserveFocus = true;
    const request = new vscode.TestRunRequest(items, undefined, undefined, false, preserveFocus);
    const run = this.controller.createTestRun(request, "The gates", false);
    // Comparing can take a build, which only a run that the person asked for is worth.
    await this.report(run, suite, news, 0);
    run.end();
  }

  private list(suite: Suite, { status }: Project, cases: Case[]): void {
    const levels = [
      ...status.levels.map(({ id, name }) => ({ id, label: `${id} ${name}` })),
      { id: "", label: "No level" },
    ];
    const known = new Set(levels.map(({ id }) => id));
    const levelOf = ({ level }: Case): string => (level && known.has(level) ? level : "");
    suite.items.clear();
    const groups = levels.map(({ id, label }, index) => {
      const group =
        suite.item.children.get(id || label) ?? this.controller.createTestItem(id || label, label);
      group.label = label;
      group.sortText = String(index).padStart(4, "0");
      group.children.replace(
        cases.filter((it) => levelOf(it) === id).map((it) => this.item(suite, group, it)),
      );
      return group;
    });
    suite.item.children.replace(groups.filter((group) => group.children.size > 0));
  }

  private item(
    suite: Suite,
    group: vscode.TestItem,
    { name, path, state, weak }: Case,
  ): vscode.TestItem {
    const item =
      group.children.get(name) ?? this.controller.createTestItem(name, name, vscode.Uri.file(path));
    item.tags = [CASE];
    item.range = new vscode.Range(0, 0, 0, 0);
    item.description = dotted((state === "waived" || state === "flaky") && state, weak && "weak");
    suite.items.set(name, item);
    return item;
  }

  private async run(
    request: vscode.TestRunRequest,
    token: vscode.CancellationToken,
  ): Promise<void> {
    const run = this.controller.createTestRun(request);
    const isChosen = (item: vscode.TestItem | undefined): boolean => {
      if (!item) return !request.include;
      return (
        !request.exclude?.includes(item) &&
        (request.include?.includes(item) === true || isChosen(item.parent))
      );
    };
    for (const suite of this.suites.values()) {
      const items = [...suite.items.values()].filter(isChosen);
      if (items.length === 0 || token.isCancellationRequested) continue;
      for (const item of items) run.started(item);
      try {
        const checked = await this.check(
          suite.root,
          items.map(({ id }) => id),
          token,
        );
        if (!checked) continue;
        const output = checked.findings
          .flatMap(({ message, detail }) => [message, detail ?? []])
          .flat();
        run.appendOutput(output.join("\n").replace(/\r?\n/g, "\r\n"));
        if (checked.error) throw new Error(checked.error);
        await this.report(run, suite, checked.cases, MAX_COMPARED);
      } catch (error) {
        for (const item of items) run.errored(item, new vscode.TestMessage(explain(error)));
      }
    }
    run.end();
  }

  /** Runs cases on the newest Rust. Gives nothing if the person cancels or the server goes away. */
  private check(
    root: string,
    cases: string[],
    token: vscode.CancellationToken,
  ): Promise<Checked | undefined> {
    const listeners: vscode.Disposable[] = [];
    const ended = new Promise<Checked | undefined>((resolve, reject) => {
      const started = this.server.execute("ferry.check", { root, cases });
      started.catch(reject);
      const giveUp = (): void => {
        resolve(undefined);
      };
      // The outcome can overtake the answer that names its job.
      const finish = (checked: Checked): void => {
        started.then(({ job }) => {
          if (job === checked.job) resolve(checked);
        }, reject);
      };
      listeners.push(
        this.server.on("ferry/checked", finish),
        this.server.onDidChangeConnection(giveUp),
        token.onCancellationRequested(giveUp),
      );
    });
    return ended.finally(() => {
      vscode.Disposable.from(...listeners).dispose();
    });
  }

  private async report(
    run: vscode.TestRun,
    suite: Suite,
    cases: Case[],
    mostCompared: number,
  ): Promise<void> {
    let compared = 0;
    for (const it of cases) {
      const item = suite.items.get(it.name);
      if (!item) continue;
      suite.results.set(it.name, result(it));
      if (it.state === "passing") run.passed(item);
      else if (it.state !== "failing") run.skipped(item);
      else run.failed(item, await this.failure(suite.root, it, compared++ < mostCompared));
    }
  }

  private async failure(root: string, it: Case, compare: boolean): Promise<vscode.TestMessage> {
    const words = it.message ?? "The Rust does not do what the C did.";
    const sides = compare && (await this.compare(root, it.name).catch(this.server.logError));
    const failure = sides
      ? vscode.TestMessage.diff(words, sides.expected, sides.actual)
      : new vscode.TestMessage(`${words}\n\n${it.diff ?? ""}`.trim());
    failure.contextValue = "ferry.failure";
    failure.location = new vscode.Location(vscode.Uri.file(it.path), new vscode.Position(0, 0));
    return failure;
  }

  /** What the C and the Rust do in a case. Both files hold one placeholder until the case has run. */
  private async compare(root: string, name: string): Promise<Sides | undefined> {
    const files = await this.server.execute("ferry.showCase", { root, case: name });
    const read = (file: string): Promise<string> => readFile(file, "utf8");
    const first = await read(files.actual);
    let [actual, expected] = [first, await read(files.expected)];
    if (actual !== expected) return { expected, actual };
    for (let second = 0; second < COMPARE_PATIENCE && actual === first; second++) {
      await sleep(1000);
      [actual, expected] = [await read(files.actual), await read(files.expected)];
    }
    return actual === first ? undefined : { expected, actual };
  }
}

function result({ state, message }: Case): string {
  return dotted(state, message);
}
