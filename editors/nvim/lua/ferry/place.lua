-- What a buffer is to Ferry, and where to open a file.
local M = {}

---@param buf integer
---@return string
local function path_of(buf)
  local name = vim.api.nvim_buf_get_name(buf)
  return vim.bo[buf].buftype == '' and vim.uv.fs_realpath(name) or name
end

---The project that a buffer is in, or else the one that the working directory is in.
---@param buf? integer
---@return string?
function M.root(buf)
  buf = buf or 0
  if vim.b[buf].ferry_root then
    return vim.b[buf].ferry_root
  end
  local path = vim.bo[buf].buftype == '' and vim.api.nvim_buf_get_name(buf) or ''
  -- A level's C has a ferry.toml of its own.
  local root = path:match('^(.*)/%.ferry/view/')
    or path ~= '' and vim.fs.root(path, 'ferry.toml')
    or vim.fs.root(vim.fn.getcwd(), 'ferry.toml')
  return root and vim.uv.fs_realpath(root)
end

---@class ferry.Place
---@field level? string For a file of `.ferry/view`.
---@field tree? 'c'|'base'|'rust'|'reviewed'|'summary'|'since' `rust` with no level is the accepted crate.
---@field file? string From the tree's root.

---@param buf integer
---@return ferry.Place
function M.of(buf)
  local path, crate = path_of(buf), (M.root(buf) or '') .. '/rust/'
  local level, rest = path:match('/%.ferry/view/([^/]+)/(.+)$')
  if level and (level == 'refine' or level:find('^FL%d')) then
    return { level = level, tree = rest:match('^%a+'), file = rest:match('^%a+/(.+)$') }
  end
  return vim.startswith(path, crate) and { tree = 'rust', file = path:sub(#crate + 1) } or {}
end

---A path as a list shows it.
---@param root string
---@param path string
---@return string
function M.short(root, path)
  return ((vim.fs.relpath(root, path) or path):gsub('^%.ferry/view/', ''))
end

---Whether a buffer may have virtual lines. They would put the sides of a diff out of step.
---@param buf integer
---@return boolean
function M.has_virtual_lines(buf)
  local win = vim.fn.bufwinid(buf)
  return require('ferry.config').get().inline and not (win > 0 and vim.wo[win].diff)
end

---How many columns of a buffer's text show in this tab, beside a sign.
---@param buf integer
---@return integer
function M.text_width(buf)
  local win = vim.fn.bufwinid(buf)
  if win < 0 then
    return vim.o.columns
  end
  local has_numbers = vim.wo[win].number or vim.wo[win].relativenumber
  local numbers = has_numbers and vim.wo[win].numberwidth or 0
  local info = vim.fn.getwininfo(win)[1]
  return math.max(info.width - math.max(info.textoff, numbers + 2), 30)
end

---Whether a file may replace what a window shows. A terminal and a side of a diff would be lost.
---@param win integer
---@return boolean
function M.is_for_files(win)
  if win == 0 or vim.fn.win_gettype(win) ~= '' then
    return false
  end
  local kind = vim.bo[vim.api.nvim_win_get_buf(win)].buftype
  return not vim.wo[win].winfixbuf
    and not vim.wo[win].diff
    and not vim.list_contains({ 'help', 'terminal', 'prompt' }, kind)
end

---Opens a window with an empty buffer, which goes as soon as a file takes its place.
---@param command string
function M.new_window(command)
  vim.cmd(command)
  vim.bo.bufhidden = 'wipe'
  vim.bo.buflisted = false
end

---Goes to a window that can show a file, if the current one is a panel. A diff keeps its tab.
function M.leave_panel()
  local in_tab = vim.api.nvim_tabpage_list_wins(0)
  local wins = { vim.api.nvim_get_current_win(), vim.fn.win_getid(vim.fn.winnr('#')) }
  local win = vim.iter(vim.list_extend(wins, in_tab)):find(M.is_for_files)
  if win then
    return vim.api.nvim_set_current_win(win)
  end
  local has_diff = vim.iter(in_tab):any(function(other)
    return vim.wo[other].diff
  end)
  M.new_window(has_diff and 'tabnew' or 'topleft vnew')
end

---Shows a file in the current window, and keeps what was there even if it is unsaved.
---@param path string
---@param line? integer From 0.
function M.edit(path, line)
  local buf = vim.fn.bufadd(path)
  if path:find('/.ferry/', 1, true) then
    vim.bo[buf].swapfile = false
  else
    vim.bo[buf].buflisted = true
  end
  if vim.api.nvim_buf_is_loaded(buf) then
    vim.cmd.checktime(tostring(buf))
  end
  vim.cmd("normal! m'")
  vim.cmd.buffer({ tostring(buf), mods = { hide = true, silent = true } })
  if line then
    M.jump(line)
  end
end

---@param line integer From 0.
function M.jump(line)
  vim.api.nvim_win_set_cursor(0, { math.min(line + 1, vim.fn.line('$')), 0 })
  vim.cmd('normal! ^zvzz')
end

---@param view ferry.View
function M.open(view)
  M.leave_panel()
  M.edit(view.path, view.line)
end

return M
