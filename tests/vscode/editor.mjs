// Real VS Code with the packaged extension, in a home of its own.

import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { createRequire } from "node:module";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

const require = createRequire(new URL("../../editors/vscode/", import.meta.url));
const { chromium } = require("playwright-core");
const { FERRY, CODE_SERVER, CHROMIUM, VSIX, SCREENSHOTS } = process.env;

/** How long anything may take on a slow, busy machine before it counts as never happening. */
const PATIENCE = Number(process.env.PATIENCE ?? 240) * 1000;

/** Only what keeps the editor quiet, offline and legible. All that Ferry relies on is as it comes. */
const SETTINGS = {
  "chat.disableAIFeatures": true,
  "editor.cursorBlinking": "solid",
  "editor.fontFamily": "JetBrains Mono, monospace",
  "editor.fontSize": 13,
  "extensions.ignoreRecommendations": true,
  "remote.autoForwardPorts": false,
  "security.workspace.trust.startupPrompt": "always",
  "telemetry.telemetryLevel": "off",
  "workbench.colorTheme": "Dark Modern",
  "workbench.enableExperiments": false,
  "workbench.reduceMotion": "on",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.startupEditor": "none",
};

/** Without a GPU, one spinner takes much of a core. */
const STYLE = `
  *, ::before, ::after { animation: none !important; transition: none !important }
  .monaco-workbench { font-family: Inter, sans-serif !important }`;

/** Waits until `probe` gives something, and gives that. */
export async function until(what, probe, interval = 300) {
  for (const deadline = Date.now() + PATIENCE; Date.now() < deadline; await sleep(interval)) {
    const found = await probe();
    if (found) return found;
  }
  throw new Error(`gave up waiting until ${what}`);
}

export class Editor {
  home = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "ferry-vscode-")));
  /** A copy, so that a rebuild does not change it under the test. */
  binary = path.join(this.home, "ferry");
  #data = path.join(this.home, "data");
  #env = {
    HOME: this.home,
    TMPDIR: this.home,
    LANG: "C.UTF-8",
    PATH: `${rustToolchain()}:/usr/bin:/bin`,
    EXTENSIONS_GALLERY: "{}",
    // Or else the editor takes its environment from a login shell.
    VSCODE_CLI: "1",
  };
  #port = 0;
  #server;
  #browser;
  page;

  async install() {
    fs.copyFileSync(FERRY, this.binary);
    fs.mkdirSync(path.join(this.#data, "User"), { recursive: true });
    fs.writeFileSync(path.join(this.#data, "User/settings.json"), JSON.stringify(SETTINGS));
    const [node, ...args] = this.#codeServer("--install-extension", VSIX);
    await promisify(execFile)(node, args, { env: this.#env });
  }

  /** Puts the binary where `cargo install` does, and so where the extension looks. */
  installFerry() {
    fs.mkdirSync(path.join(this.home, ".cargo/bin"), { recursive: true });
    fs.symlinkSync(this.binary, path.join(this.home, ".cargo/bin/ferry"));
  }

  /** Runs the command line, as a person in a terminal would. */
  ferry(...args) {
    return new Promise((resolve) => {
      execFile(this.binary, args, { env: this.#env, maxBuffer: 1 << 26 }, (error, stdout, stderr) =>
        resolve({ status: error?.code ?? 0, stdout, stderr }),
      );
    });
  }

  /** Starts the editor on a workspace file. The browser remembers trust by port, so that stays. */
  async open(workspace) {
    const [node, ...args] = this.#codeServer(
      ...["--auth", "none", "--bind-addr", `127.0.0.1:${this.#port}`],
      ...["--disable-telemetry", "--disable-update-check", "--disable-proxy"],
    );
    let said = "";
    this.#server = spawn(node, args, { env: this.#env, detached: true });
    for (const stream of [this.#server.stdout, this.#server.stderr]) {
      stream.on("data", (text) => (said += text));
    }
    [, this.#port] = await until("code-server listens", () => {
      if (this.#server.exitCode !== null) throw new Error(`code-server ended: ${said}`);
      return /listening on http:\/\/127\.0\.0\.1:(\d+)/.exec(said);
    });
    this.#browser = await chromium.launchPersistentContext(path.join(this.home, "browser"), {
      executablePath: CHROMIUM,
      env: this.#env,
      args: ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
      viewport: { width: 1440, height: 900 },
      timeout: PATIENCE,
    });
    this.#browser.setDefaultTimeout(PATIENCE);
    [this.page] = this.#browser.pages();
    await this.page.goto(`http://127.0.0.1:${this.#port}/?${new URLSearchParams({ workspace })}`);
    await this.page.locator(".statusbar").waitFor();
    await this.page.addStyleTag({ content: STYLE });
  }

  /** Kills the editor, with its extension host and the language server. */
  async close() {
    await this.#browser?.close();
    if (this.#server?.exitCode === null && this.#server.signalCode === null) {
      process.kill(-this.#server.pid, "SIGKILL");
      await once(this.#server, "exit");
    }
  }

  async remove() {
    await this.close();
    execFileSync("chmod", ["-R", "u+rwX", this.home]);
    fs.rmSync(this.home, { recursive: true, force: true, maxRetries: 10 });
  }

  /** Runs a command through the palette. */
  async command(title) {
    await this.#quickOpen(`>${title}`, title);
  }

  async openFile(name) {
    await this.#quickOpen(name, new RegExp(`^${name}`));
    await this.activeTab.filter({ hasText: name }).waitFor();
  }

  /** Opens an escalation's thread, and waits until the editor around it has taken the focus. */
  async openEscalation(level) {
    await this.row("Escalations", level).click();
    await this.page.locator(".editor-instance .monaco-editor.focused").waitFor();
    await this.pane.waitFor({ state: "detached" });
  }

  /** Types in a thread's form, which has to have the focus by itself. */
  async typeComment(text) {
    await this.page.locator(".review-widget .monaco-editor.focused").waitFor();
    await this.page.keyboard.insertText(text);
  }

  /** Presses Ctrl+Enter in a thread's form, once its words have enabled the button that this means. */
  async submitComment(button) {
    const primary = ".review-widget .form-actions .monaco-button:not(.secondary):not(.disabled)";
    await this.page.locator(`${primary}:visible`, { hasText: button }).waitFor();
    await this.page.keyboard.press("Control+Enter");
  }

  async pick(label) {
    await this.page
      .locator(".quick-input-list .monaco-list-row", { hasText: label })
      .first()
      .click();
  }

  /** A view of the sidebar. */
  view(name) {
    const header = this.page.locator(".pane-header .title", { hasText: name });
    return this.page.locator(".sidebar .pane", { has: header });
  }

  /** Shows a part of the sidebar, such as "Ferry" or "Testing". */
  async show(part) {
    const tab = this.activityBar(part);
    await until(`${part} is shown`, async () => {
      if ((await tab.getAttribute("aria-expanded")) === "true") return true;
      await tab.click();
    });
  }

  activityBar(part) {
    const link = this.page.locator(`a[aria-label^="${part}"]`);
    return this.page.locator(".activitybar .action-item", { has: link });
  }

  row(view, text) {
    return this.view(view)
      .locator(".monaco-list-rows > .monaco-list-row", { hasText: text })
      .first();
  }

  /** Scrolls a view from its top down to a row, since a list has only the rows that fit. */
  async scrollTo(view, text) {
    const list = this.view(view).locator(".monaco-list");
    const row = this.row(view, text);
    const last = () => this.view(view).locator(".monaco-list-rows").getAttribute("style");
    // A row that comes under the pointer shows its tooltip, which can cover the wanted one.
    await this.page.mouse.move(0, 0);
    await list.press("Home");
    await until(`${view} lists ${text}`, async () => {
      if (await row.isVisible()) return true;
      const before = await last();
      await list.press("PageDown");
      await list.press("PageDown");
      if (before === (await last())) await list.press("Home");
    });
    return row;
  }

  /** Clicks one of the buttons that a row shows under the pointer. */
  async press(row, button) {
    const action = row.getByRole("button", { name: button });
    await until(`the row shows “${button}”`, () => row.hover().then(() => action.isVisible()));
    await action.click();
  }

  /**
   * Presses a row's Accept Level until `outcome` shows. Ferry refuses a click on a list that has
   * just changed, and asks for another.
   */
  async acceptLevel(row, outcome) {
    const refusal = this.notification(/changed under the click|changed since you opened it/);
    await until("Accept Level is not refused", async () => {
      await this.press(row, "Accept Level");
      await outcome.or(refusal).first().waitFor();
      if (await outcome.isVisible()) return true;
      await this.command("Notifications: Clear All Notifications");
    });
  }

  lens(text) {
    return this.page.locator(".codelens-decoration a:visible", { hasText: text });
  }

  /** The group of editors that shows a function's counterpart. */
  get pane() {
    return this.page.locator(".editor-group-container").nth(1);
  }

  notification(text) {
    return this.page.locator(".notification-list-item", { hasText: text });
  }

  /** The text of each notification that is not dismissed, those that have faded too. */
  async notificationsSoFar() {
    await this.page.locator('[id="status.notifications"] a').dispatchEvent("click");
    await this.page.locator(".notifications-center.visible").waitFor();
    return this.page.locator(".notification-list-item-message").allTextContents();
  }

  get statusBar() {
    return this.page.locator('[id="ferry.ferry.ferry.status"]');
  }

  get activeTab() {
    return this.page.locator(".editor-group-container.active .tab.active");
  }

  async screenshot(name, folder = SCREENSHOTS) {
    if (!folder) return;
    await this.page?.mouse.move(0, 0);
    await this.page?.screenshot({ path: path.join(folder, `${name}.png`) });
  }

  /** Tries again when an editor that opens late takes the focus, and so closes the box. */
  async #quickOpen(text, label) {
    const box = this.page.locator(".quick-input-box input");
    const row = this.page.locator(".quick-input-list .monaco-list-row", { hasText: label }).first();
    await until(`“${text}” is offered`, async () => {
      if (!(await box.isVisible())) await this.page.keyboard.press("F1");
      try {
        await box.fill(text, { timeout: 10_000 });
        await row.waitFor({ timeout: 10_000 });
        return true;
      } catch (error) {
        if (error.name !== "TimeoutError") throw error;
      }
    });
    await this.pick(label);
  }

  /** Its wrapper script would take the first node on PATH, which may be too old for extensions. */
  #codeServer(...args) {
    return [
      path.join(CODE_SERVER, "bin/node"),
      path.join(CODE_SERVER, "share/code-server/out/node/entry.js"),
      ...["--user-data-dir", this.#data, "--extensions-dir", path.join(this.home, "extensions")],
      ...args,
    ];
  }
}

/** The folder of the real cargo and rustc, as rustup's proxies need the real home. */
function rustToolchain() {
  return path.join(
    execFileSync("rustc", ["--print", "sysroot"], { encoding: "utf8" }).trim(),
    "bin",
  );
}
