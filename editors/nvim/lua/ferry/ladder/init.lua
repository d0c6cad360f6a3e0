-- The ladder window: every level, what waits for the person, and what the agent is doing.
local Page = require('ferry.page')
local place = require('ferry.place')
local review = require('ferry.review')
local server = require('ferry.server')
local state = require('ferry.state')
local text = require('ferry.text')

local M = {}

---Whether each omission shows its details, by its summary.
---@type table<string, boolean?>
local unfolded = {}

---@param wins integer[]
---@return integer[]
local function ladders(wins)
  return vim.tbl_filter(function(win)
    return vim.bo[vim.api.nvim_win_get_buf(win)].filetype == 'ferry-ladder'
  end, wins)
end

---The window's keys. They are set further down, since one of them redraws the legend of them all.
---@type ferry.Key[]
local KEYS

local function redraw()
  for _, win in ipairs(ladders(vim.api.nvim_list_wins())) do
    local buf = vim.api.nvim_win_get_buf(win)
    local width = math.max(vim.fn.winwidth(win), 36)
    local height = vim.fn.winheight(win)
    local project = state.projects[vim.b[buf].ferry_root]
    require('ferry.ladder.view').render(project, KEYS, width, height, unfolded):draw(buf)
  end
end

---Shows or hides an omission's details.
---@param omission ferry.Omission
local function toggle_details(omission)
  unfolded[omission.summary] = not unfolded[omission.summary]
  redraw()
  Page.seek(function(row)
    return row.omission and row.omission.summary == omission.summary
  end)
end

---@param root string
---@param command string
---@param argument? table
local function show(root, command, argument)
  local view = server.execute(root, command, argument)
  if view then
    place.open(view)
  end
end

---@param action fun(root: string, level: string)
---@return fun(root: string, row: ferry.LadderRow?)
local function on_level(action)
  return function(root, row)
    if row and row.level then
      action(root, row.level.id)
    else
      text.say('put the cursor on a level first')
    end
  end
end

---@param language 'c'|'rust'
---@return fun(root: string, row: ferry.LadderRow?)
local function diff(language)
  return on_level(function(root, level)
    show(root, 'showDiff', { language = language, level = level })
  end)
end

---@param command string
---@return fun(root: string)
local function execute(command)
  return function(root)
    server.execute(root, command)
  end
end

---Opens what matters most about a row.
---@param root string
---@param row ferry.LadderRow?
local function enter(root, row)
  local project = state.projects[root]
  if not row or not project then
    return
  end
  local level = row.level
  local escalation = row.escalation
    or vim.iter(project.escalations):find(function(it)
      return level and it.level == level.id
    end)
  if escalation then
    require('ferry.escalation').open(root, escalation.id)
  elseif row.omission then
    toggle_details(row.omission)
  elseif not level then
    show(root, 'showLog')
  elseif state.proposal(project, level.id) then
    require('ferry.walk').open(root, level.id)
  else
    diff(level.state == 'accepted' and 'rust' or 'c')(root, row)
  end
end

KEYS = {
  { key = '<CR>', label = 'open', run = enter },
  {
    key = 'a',
    label = 'accept',
    run = on_level(function(root, level)
      review.accept(review.level(root, level))
    end),
  },
  {
    key = 'r',
    label = 'reject',
    run = on_level(function(root, level)
      review.reject(review.level(root, level))
    end),
  },
  {
    key = 'u',
    label = 'undo',
    run = function(root)
      review.undo(root)
    end,
  },
  {
    key = 'S',
    label = 'summary',
    run = on_level(function(root, level)
      show(root, 'showSummary', { level = level })
    end),
  },
  { key = 'c', label = 'C diff', run = diff('c') },
  { key = 'd', label = 'Rust diff', run = diff('rust') },
  {
    key = 's',
    label = 'start',
    run = function(root)
      server.start(root)
    end,
  },
  { key = 'p', label = 'pause', run = execute('pause') },
  {
    key = 'q',
    label = 'close',
    run = function()
      vim.cmd.bwipeout()
    end,
  },
}

---@param root string
function M.open(root)
  local project = server.status(root)
  if not project then
    return
  end
  for _, win in ipairs(ladders(vim.api.nvim_tabpage_list_wins(0))) do
    vim.cmd.bwipeout(tostring(vim.api.nvim_win_get_buf(win)))
  end
  local width = math.min(require('ferry.config').get().width, math.floor(vim.o.columns / 2))
  vim.cmd(('botright %dvsplit'):format(width))
  vim.cmd.diffoff()
  Page.open('ladder', root, KEYS)
  local options = vim.wo[0][0]
  options.winfixbuf, options.winfixwidth, options.wrap = true, true, false
  require('ferry.beside').make_room()
  redraw()
  Page.seek(function(row)
    return row.level and row.level.state ~= 'accepted'
  end)
end

---@param root string
function M.toggle(root)
  local win = ladders(vim.api.nvim_tabpage_list_wins(0))[1]
  if win and state.projects[root] then
    vim.cmd.bwipeout(tostring(vim.api.nvim_win_get_buf(win)))
  else
    M.open(root)
  end
end

state.on_update('ferry.ladder', redraw)
vim.api.nvim_create_autocmd('WinResized', { group = 'ferry.ladder', callback = redraw })

return M
