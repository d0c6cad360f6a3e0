-- Starting `ferry lsp`, one for each project, and talking to it.
local config = require('ferry.config')
local place = require('ferry.place')
local state = require('ferry.state')
local text = require('ferry.text')

local M = {}

local TIMEOUT_MS = 30000

---JSON's `null` becomes `nil`.
---@param value any
---@return any
local function plain(value)
  if type(value) == 'table' then
    for key, item in pairs(value) do
      value[key] = plain(item)
    end
  elseif value == vim.NIL then
    return nil
  end
  return value
end

---@type table<string, lsp.Handler>
local HANDLERS = {
  ['ferry/didChangeStatus'] = function(_, project)
    state.set_project(plain(project), true)
  end,
  ['ferry/didAct'] = function(_, activity)
    state.add_activity(activity)
  end,
  ['ferry/didFindSuspects'] = function(_, suspects)
    require('ferry.cause').found(plain(suspects))
  end,
  ['window/showMessage'] = function(_, shown)
    local levels = { vim.log.levels.WARN, vim.log.levels.WARN }
    text.say(shown.message, levels[shown.type])
  end,
  ['textDocument/publishDiagnostics'] = function(err, published, context)
    published.diagnostics = require('ferry.margin').take(published.uri, published.diagnostics)
    require('ferry.threads').refresh(vim.uri_to_bufnr(published.uri), published.diagnostics)
    vim.lsp.diagnostic.on_publish_diagnostics(err, published, context)
  end,
}

---Lenses and code actions that have a better view here than in standard LSP.
---@type table<string, fun(argument: any)>
local VIEWS = {
  ['ferry.comment'] = function(selection)
    require('ferry.review').reject(selection)
  end,
  ['ferry.undo'] = function(about)
    require('ferry.review').undo(about.root, about.hunks and about)
  end,
  ['ferry.ask'] = function(selection)
    require('ferry.threads').ask(selection)
  end,
  ['ferry.showSuspects'] = function(about)
    require('ferry.cause').suspects(about.root, about.case)
  end,
  ['ferry.reply'] = function(about)
    require('ferry.escalation').compose(about.root, about.id, 'reply')
  end,
  ['ferry.showEscalation'] = function(about)
    require('ferry.escalation').open(about.root, about.id)
  end,
  ['ferry.showStatus'] = function(about)
    require('ferry.ladder').open(about.root)
  end,
}

---@param client vim.lsp.Client
local function load_activity(client)
  M.request(client.root_dir, 'ferry/activity', { root = client.root_dir }, function(activity)
    if activity then
      state.activity[activity.root] = nil
      state.add_activity(activity)
    end
  end, function() end)
end

---The project's server, which is started if need be.
---@param root string
---@return vim.lsp.Client?
local function client_for(root)
  local settings = config.get()
  if vim.fn.executable(settings.cmd) == 0 then
    return nil
  end
  require('ferry.highlights')
  local id = vim.lsp.start({
    name = 'ferry',
    cmd = { settings.cmd, 'lsp' },
    root_dir = root,
    init_options = {
      notifications = true,
      agent = settings.agent,
      review = settings.review,
      dimLaterLevels = settings.dim_later_levels,
      showUncovered = settings.show_uncovered,
      evidence = settings.evidence,
      hunkLenses = not settings.inline,
    },
    handlers = HANDLERS,
    commands = vim.tbl_map(function(view)
      return function(command)
        view(plain(command.arguments[1]))
      end
    end, VIEWS),
    on_init = load_activity,
    on_attach = function(_, buf)
      require('ferry.inline').attach(buf)
    end,
    on_exit = vim.schedule_wrap(function()
      state.forget(root)
    end),
  }, { attach = false })
  return id and vim.lsp.get_client_by_id(id)
end

---@param buf integer
function M.attach(buf)
  local root = place.root(buf)
  local client = root and client_for(root)
  if not client then
    return
  end
  vim.b[buf].ferry_root = root
  if vim.api.nvim_buf_get_name(buf):find('/.ferry/view/', 1, true) then
    vim.bo[buf].autoread = true
    vim.bo[buf].modifiable = false
    vim.bo[buf].readonly = false
  end
  vim.lsp.buf_attach_client(buf, client.id)
  -- Lenses would crowd the hunks of a level's files, and put the sides of a diff out of step.
  local at = place.of(buf)
  if config.get().lenses and (not at.level or at.tree == 'c' and not at.file) then
    vim.lsp.codelens.enable(true, { bufnr = buf })
  end
end

---Asks in the background.
---@param root string
---@param method string
---@param params table
---@param on_result fun(result: any)
---@param on_error? fun(message: string)
function M.request(root, method, params, on_result, on_error)
  local client = vim.iter(vim.lsp.get_clients({ name = 'ferry' })):find(function(it)
    return it.root_dir == root
  end)
  if client then
    ---@diagnostic disable-next-line: param-type-mismatch
    client:request(method, params, function(err, result)
      if err then
        (on_error or text.refuse)(err.message)
      else
        on_result(plain(result))
      end
    end)
  end
end

---Asks for what a person just asked for, and waits: the server never waits for a build. A refusal
---is shown, and gives `nil`.
---@param root string
---@param method string
---@param params table
---@return any
function M.ask(root, method, params)
  local client = client_for(root)
  if not client then
    return text.refuse(('cannot run `%s`; see `:checkhealth ferry`'):format(config.get().cmd))
  end
  vim.wait(TIMEOUT_MS, function()
    return client.initialized or client:is_stopped()
  end, 5)
  ---@diagnostic disable-next-line: param-type-mismatch
  local answer = client.initialized and client:request_sync(method, params, TIMEOUT_MS)
  if not answer then
    return text.refuse('the language server does not answer; see `:checkhealth ferry`')
  elseif answer.err then
    return text.refuse(answer.err.message)
  end
  return plain(answer.result)
end

---Runs one of the server's commands, as `ask` does, and says what came of it.
---@param root string
---@param command string Without `ferry.`.
---@param argument? table
---@return any
function M.execute(root, command, argument)
  local result = M.ask(root, 'workspace/executeCommand', {
    command = 'ferry.' .. command,
    arguments = { vim.tbl_extend('keep', argument or {}, { root = root, quiet = true }) },
  })
  if result and result.message then
    -- A warning is told in full, and stays in the ladder until the next command has an outcome.
    local tell = result.warning and text.refuse or text.say
    tell(result.message)
    state.set_warning(root, result.warning and result.message or nil)
  end
  return result
end

---Starts a run. If nothing names its agent, the person picks one of those that can be used.
---@param root string
---@param last? string Where the run ends.
function M.start(root, last)
  local translates = last ~= 'plan' and last ~= 'reduce'
  local agents = M.ask(root, 'ferry/agents', { root = root })
  -- An older `ferry` program has no such request.
  if not agents or agents.named or not translates or #agents.usable == 0 then
    M.execute(root, 'start', { ['until'] = last })
    return
  end
  local choices = vim.list_extend(vim.list_slice(agents.usable), { 'none: only make the levels' })
  vim.ui.select(choices, { prompt = 'Which agent translates?' }, function(_, index)
    if index then
      -- Otherwise a message under the built-in picker's list would wait for a key.
      vim.cmd.redraw()
      M.execute(root, 'start', { ['until'] = last, agent = agents.usable[index] })
    end
  end)
end

---Where the project stands at this moment.
---@param root string
---@return ferry.Project?
function M.status(root)
  for _, project in ipairs(M.ask(root, 'ferry/status', vim.empty_dict()) or {}) do
    state.set_project(project)
  end
  return state.projects[root]
end

return M
