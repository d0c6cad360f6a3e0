/** Puts the parts together. The editor never loads this in a workspace that is not trusted. */

import * as vscode from "vscode";
import { locateBinary } from "./binary";
import { answerCommands } from "./commands/answer";
import { Conversation } from "./commands/conversation";
import { evidenceCommands } from "./commands/evidence";
import { tryDemo, walkthrough, welcomeToDemo } from "./commands/help";
import { reviewCommands } from "./commands/review";
import { runCommands } from "./commands/run";
import { showCommands } from "./commands/show";
import { DiffEditor } from "./diffEditor";
import { Projects } from "./projects";
import { Server } from "./server";
import { provideSnapshots } from "./snapshots";
import { attempt, register, setContext } from "./ui";
import { activity } from "./views/activity";
import { Cases } from "./views/cases";
import { markDecidedHunks } from "./views/decided";
import { announceEscalations, escalations } from "./views/escalations";
import { ladder } from "./views/ladder";
import { markCurrentHunk, markLinesNotRun } from "./views/marks";
import { Pane } from "./views/pane";
import { proposals } from "./views/proposals";
import { createStatusBar } from "./views/statusBar";
import { Threads } from "./views/threads";
import { createTree } from "./views/tree";

let running: Server | undefined;

export function activate({
  subscriptions,
  extension,
  extensionUri,
}: vscode.ExtensionContext): void {
  const server = new Server();
  const projects = new Projects(server);
  const pane = new Pane(server, projects);
  const editor = new DiffEditor(server, projects, pane);
  const cases = new Cases(server, projects);
  const threads = new Threads(
    server,
    projects,
    pane,
    vscode.Uri.joinPath(extensionUri, "media", "icon.png"),
  );
  const conversation = new Conversation(server, editor, threads);

  subscriptions.push(
    threads,
    cases,
    pane,
    createTree("ferry.ladder", projects, ladder),
    createTree("ferry.proposals", projects, (project) => proposals(project, projects.order)),
    createTree("ferry.escalations", projects, escalations),
    createTree("ferry.activity", projects, activity),
    createStatusBar(projects),
    provideSnapshots(),
    markDecidedHunks(projects),
    markCurrentHunk(projects, editor),
    markLinesNotRun(vscode.Uri.joinPath(extensionUri, "media", "not-run.svg")),
    announceEscalations(projects),
    publishContext(projects, editor),
    ...register({
      ...runCommands(server, projects),
      ...showCommands(server, projects),
      ...reviewCommands(server, projects, editor, conversation),
      ...conversation.commands(),
      ...evidenceCommands(server, projects, { editor, pane, cases }),
      ...answerCommands(server, projects, threads),
      "ferry.help.start": walkthrough(extension.id),
      "ferry.help.demo": tryDemo,
      "ferry.server.locate": locateBinary,
      "ferry.server.restart": () => server.restart(),
      "ferry.server.showLog": () => {
        server.log.show();
      },
    }),
    vscode.workspace.onDidChangeWorkspaceFolders(() => {
      // The client tells the server in a listener of its own, which has to go first.
      setImmediate(() => {
        projects.reload();
      });
    }),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("ferry")) projects.reorder();
      if (change.affectsConfiguration("ferry.path")) void server.restart();
      else if (change.affectsConfiguration("ferry")) server.sendSettings().catch(server.logError);
    }),
  );
  running = server;
  void server.restart();
  void attempt(welcomeToDemo);
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}

/** Keeps the keys current by which package.json shows and hides buttons. */
function publishContext(projects: Projects, editor: DiffEditor): vscode.Disposable {
  const publish = (): void => {
    const statuses = projects.all.map(({ status }) => status);
    setContext("hasProject", statuses.length > 0);
    setContext(
      "canStart",
      statuses.some((status) => !status.running && !status.done),
    );
    setContext(
      "running",
      statuses.some((status) => status.running),
    );
    setContext(
      "canUndo",
      statuses.some((status) => status.undo),
    );
    setContext("inProposal", editor.shown().length > 0);
    setContext("inSummary", editor.shown().length === 0 && editor.level() !== undefined);
  };
  const { tabGroups } = vscode.window;
  return vscode.Disposable.from(
    projects.onDidChange(publish),
    tabGroups.onDidChangeTabs(publish),
    tabGroups.onDidChangeTabGroups(publish),
  );
}
