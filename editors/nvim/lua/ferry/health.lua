-- `:checkhealth ferry`.
local M = {}

local TIMEOUT_MS = 60000

---@param cmd string
---@param root string?
local function doctor(cmd, root)
  local ended = vim.system({ cmd, 'doctor', '--json' }, { cwd = root }):wait(TIMEOUT_MS)
  local ok, report = pcall(vim.json.decode, ended.stdout, { luanil = { object = true } })
  if not ok or not report.checks then
    return vim.health.error('`ferry doctor` gave no report', ended.stderr)
  end
  for _, check in ipairs(report.checks) do
    local message = ('%s: %s'):format(check.name, check.message)
    if check.health == 'ok' then
      vim.health.ok(message)
    else
      vim.health[check.health == 'error' and 'error' or 'warn'](message, check.hint)
    end
  end
end

function M.check()
  local config, problems = require('ferry.config').get()
  vim.health.start('Plugin')
  if vim.fn.has('nvim-0.12') == 0 then
    return vim.health.error('Ferry needs Neovim 0.12 or later')
  end
  for _, problem in ipairs(problems) do
    vim.health.error(problem, 'See `:help ferry-settings`.')
  end
  if vim.fn.executable(config.cmd) == 0 then
    local advice = 'Put `ferry` on PATH, or set `vim.g.ferry = { cmd = "/path/to/ferry" }`.'
    return vim.health.error(('cannot run `%s`'):format(config.cmd), advice)
  end
  vim.health.ok(vim.trim(vim.system({ config.cmd, '--version' }):wait(TIMEOUT_MS).stdout or ''))
  local clients = vim.lsp.get_clients({ name = 'ferry' })
  for _, client in ipairs(clients) do
    vim.health.ok('the language server runs for ' .. vim.fn.fnamemodify(client.root_dir, ':~'))
  end
  if #clients == 0 then
    vim.health.info(
      'the language server starts when you open a file of a project with a ferry.toml'
    )
  end

  vim.health.start('ferry doctor')
  doctor(config.cmd, require('ferry.place').root(math.max(vim.fn.bufnr('#'), 0)))
end

return M
