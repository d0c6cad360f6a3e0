/** The connection to `ferry lsp`. */

import * as vscode from "vscode";
import * as lsp from "vscode-languageclient/node";
import { findBinary, reportMissingBinary } from "./binary";
import type { Commands, Notifications, Requests } from "./protocol";
import { inert } from "./text";
import { attempt, explain, type Handlers, setContext, setting } from "./ui";

type Emitters = { [N in keyof Notifications]: vscode.EventEmitter<Notifications[N]> };

/** The commands whose lenses lead a line, in their order. A hunk's evidence opens the summary. */
const FIRST_LENSES = ["accept", "comment", "reject", "ask", "undo", "showSummary"].map(
  (name) => `ferry.${name}`,
);

export class Server {
  readonly log = vscode.window.createOutputChannel("Ferry", { log: true });
  private readonly connection = new vscode.EventEmitter<boolean>();
  /** Fires with `true` when the server is up, and with `false` when it is gone. */
  readonly onDidChangeConnection = this.connection.event;
  private readonly emitters: Emitters = {
    "ferry/didChangeStatus": new vscode.EventEmitter(),
    "ferry/didChangeCases": new vscode.EventEmitter(),
    "ferry/didAct": new vscode.EventEmitter(),
    "ferry/didFindSuspects": new vscode.EventEmitter(),
    "ferry/checked": new vscode.EventEmitter(),
  };
  private readonly intercepted: Handlers = {};
  private client: lsp.LanguageClient | undefined;
  private restarting: Promise<void> = Promise.resolve();

  /** Starts the server, after stopping the one that there is. A run goes on meanwhile. */
  restart(): Promise<void> {
    this.restarting = this.restarting.then(() => attempt(() => this.replaceClient()));
    return this.restarting;
  }

  async stop(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    await client?.dispose().catch(this.logError);
  }

  /** Does these of the server's commands in the editor's own way when a lens or an action asks. */
  intercept(handlers: Handlers): void {
    Object.assign(this.intercepted, handlers);
  }

  on<N extends keyof Notifications>(
    method: N,
    listener: (params: Notifications[N]) => void,
  ): vscode.Disposable {
    return this.emitters[method].event(listener);
  }

  async request<R extends keyof Requests>(
    method: R,
    params: Requests[R][0],
  ): Promise<Requests[R][1]> {
    return this.connected().sendRequest(method, params);
  }

  /** Runs a command. Showing its outcome is left to the caller. */
  async execute<C extends keyof Commands>(
    command: C,
    argument: Commands[C][0],
  ): Promise<Commands[C][1]> {
    const params = { command, arguments: [{ ...argument, quiet: true }] };
    return this.connected().sendRequest(lsp.ExecuteCommandRequest.method, params);
  }

  async sendSettings(): Promise<void> {
    await this.client?.sendNotification(lsp.DidChangeConfigurationNotification.type, {
      settings: { ferry: settings() },
    });
  }

  /** For failures of work that nobody asked for, which merit no notification. */
  readonly logError = (error: unknown): void => {
    this.log.warn(explain(error));
  };

  private connected(): lsp.LanguageClient {
    if (!this.client)
      throw new Error("the server is not running\nhint: run “Ferry: Restart Server”");
    return this.client;
  }

  private async replaceClient(): Promise<void> {
    await this.stop();
    const command = findBinary();
    setContext("server", command ? "starting" : "missing");
    if (!command) {
      void reportMissingBinary();
      return;
    }
    const client = new lsp.LanguageClient(
      "ferry",
      "Ferry",
      { command, args: ["lsp"] },
      this.options(),
    );
    for (const [method, emitter] of Object.entries(this.emitters)) {
      client.onNotification(method, (params: unknown) => {
        emitter.fire(params as never);
      });
    }
    client.onNotification(lsp.ShowMessageNotification.type, showMessage);
    client.onDidChangeState(({ newState }) => {
      if (newState === lsp.State.Starting) return;
      const up = newState === lsp.State.Running;
      setContext("server", up ? "running" : "stopped");
      this.connection.fire(up);
    });
    this.client = client;
    await client.start();
  }

  private options(): lsp.LanguageClientOptions {
    return {
      // Any file can be a case's.
      documentSelector: [{ scheme: "file" }],
      outputChannel: this.log,
      revealOutputChannelOn: lsp.RevealOutputChannelOn.Never,
      initializationOptions: () => ({ ...settings(), notifications: true }),
      middleware: {
        executeCommand: (command, args, next) => {
          const own = this.intercepted[command];
          return attempt(() => (own ? own(args[0] as never) : next(command, args)));
        },
        provideCodeLenses: async (document, token, next) =>
          (await next(document, token))?.sort((a, b) => placeOf(a) - placeOf(b)),
        handleDiagnostics: (uri, diagnostics, next) => {
          next(
            uri,
            uri.path.includes("/.ferry/view/") ? diagnostics.filter(hasNoOtherView) : diagnostics,
          );
        },
        handleWorkDoneProgress: (token, step, next) => {
          const title = step.kind === "begin" ? { title: inert(step.title) } : {};
          next(token, { ...step, ...title, message: inert(step.message ?? "") });
        },
      },
    };
  }
}

function settings(): Record<string, unknown> {
  return {
    agent: setting("agent") || undefined,
    review: setting("review") || undefined,
    dimLaterLevels: setting("dimLaterLevels"),
    showUncovered: setting("showUncovered"),
    evidence: setting("evidence"),
  };
}

/** Beside the pane the end of a line of lenses is cut off, so a hunk's own come first. */
function placeOf({ command }: vscode.CodeLens): number {
  const index = FIRST_LENSES.indexOf(command?.command ?? "");
  return index < 0 ? FIRST_LENSES.length : index;
}

/** In a proposal, hunks have lenses and rows, and comments have threads. */
function hasNoOtherView({ code }: vscode.Diagnostic): boolean {
  return code !== "hunk" && code !== "comment" && code !== "proposal";
}

/** The client's own handler would make links of an agent's words. */
function showMessage({ type, message }: lsp.ShowMessageParams): void {
  const text = inert(`Ferry: ${explain(message)}`);
  if (type === lsp.MessageType.Error) void vscode.window.showErrorMessage(text);
  else if (type === lsp.MessageType.Warning) void vscode.window.showWarningMessage(text);
  else void vscode.window.showInformationMessage(text);
}
