-- Deciding a proposal's hunks.
local inline = require('ferry.inline')
local place = require('ferry.place')
local server = require('ferry.server')
local state = require('ferry.state')
local text = require('ferry.text')
local walk = require('ferry.walk')

local M = {}

---A whole level, as the person last saw it. Inside a stride, what they saw is the stride's proposal.
---@param root string
---@param level string
---@return ferry.Selection
function M.level(root, level)
  local here, project = inline.hunks(0)[1], state.projects[root]
  local is_shown = here and here.level == state.head(project, level)
  local seen = is_shown and here or project and state.proposal(project, level)
  return { root = root, level = level, proposal = seen and seen.proposal }
end

---The pending folded hunks of a level.
---@param root string
---@param level string
---@return ferry.Selection?
local function folded(root, level)
  local selection = M.level(root, level)
  selection.hunks = {}
  for _, stop in ipairs(require('ferry.order').pending(root, level)) do
    if stop.hunk.folded then
      table.insert(selection.hunks, stop.hunk.id)
    end
  end
  -- With no hunks, the selection would mean the whole level.
  return #selection.hunks > 0 and selection or text.refuse(level .. ' has no folded hunk pending')
end

---The decided hunks that a scope means in the current buffer. If there are none, the person is told.
---@param root string
---@param scope string `hunk` or `file`.
---@param first integer The lines that `hunk` is about.
---@param last integer
---@return ferry.Selection?
function M.decided(root, scope, first, last)
  local hunks, ids = scope == 'file' and inline.hunks(0) or inline.on_lines(first, last), {}
  for _, hunk in ipairs(hunks) do
    if hunk.kept ~= nil then
      table.insert(ids, hunk.id)
    end
  end
  if #ids == 0 then
    return text.refuse('there is no decided hunk here; `:Ferry undo` takes the latest decision')
  end
  return { root = root, level = hunks[1].level, proposal = hunks[1].proposal, hunks = ids }
end

---What a question at a line is about: that line of the proposed text, or the hunk that the buffer
---shows there, or on one of a level's pages the whole level.
---@param root string
---@param line integer From 1.
---@return ferry.Selection?
function M.asked_about(root, line)
  local at, hunk = place.of(0), inline.on_lines(line, line)[1]
  local level = hunk and hunk.level or at.level
  if not level or at.file and at.tree ~= 'rust' and not hunk then
    return text.refuse('ask on a line of a proposal, or name a level, such as FL2')
  end
  local selection = M.level(root, level)
  if at.file and at.level and at.tree == 'rust' then
    selection.hunks = { ('%s:%d'):format(at.file, line) }
  elseif hunk then
    selection.hunks = { hunk.id }
  end
  return selection
end

---The level on screen. A stride's file has hunks of several, so there it is that of the cursor's.
---@return string?
local function level_here()
  local first = inline.hunks(0)[1]
  if first and first.group then
    local hunk = walk.in_hand()
    return hunk and hunk.group
  end
  return first and first.level or place.of(0).level
end

---What a scope means in the current buffer. If it means nothing, the person is told.
---@param root string
---@param scope string `hunk`, `file`, `level`, or a level's id.
---@param first integer The lines that `hunk` is about.
---@param last integer
---@return ferry.Selection?
function M.select(root, scope, first, last)
  local hunks = inline.hunks(0)
  if scope ~= 'hunk' and scope ~= 'file' then
    local level = scope == 'level' and level_here() or scope
    return level ~= 'level' and M.level(root, level) or text.refuse('name a level, such as FL2')
  end
  local meant = scope == 'file' and hunks or inline.on_lines(first, last)
  local is_shared = scope == 'hunk' and first == last and #meant > 1
  if is_shared and first == vim.fn.line('.') then
    meant = { walk.in_hand() }
  end
  local ids = {}
  for _, hunk in ipairs(meant) do
    if scope == 'hunk' or hunk.kept == nil then
      table.insert(ids, hunk.id)
    end
  end
  if #ids == 0 then
    return text.refuse('there is no hunk to decide here; `:Ferry next` goes to one')
  end
  local selection =
    { root = root, level = hunks[1].level, proposal = hunks[1].proposal, hunks = ids }
  if not place.of(0).level and not require('ferry.config').get().inline then
    walk.reveal(root, selection)
    return text.refuse('that file did not show the proposed code; decide here, where it does')
  elseif is_shared and hunks[1].side == 'base' then
    walk.reveal(root, selection)
    return text.refuse('several hunks meet at that line; decide here, where each has its own')
  end
  return selection
end

---Narrows a selection of one hunk to the line that a comment is about, where the buffer has the
---proposed text.
---@param selection ferry.Selection
---@param line integer From 1.
---@return ferry.Selection
function M.at_line(selection, line)
  local hunk = vim.iter(inline.hunks(0)):find(function(it)
    return vim.deep_equal(selection.hunks, { it.id })
  end)
  if not hunk or hunk.side ~= 'result' or hunk.added == '' then
    return selection
  end
  line = math.max(line, hunk.range.start.line + 1)
  return vim.tbl_extend('force', selection, { hunks = { ('%s:%d'):format(hunk.path, line) } })
end

---@param command 'accept'|'reject'
---@param selection ferry.Selection
---@param message? string
---@return table? decided
local function decide(command, selection, message)
  return server.execute(
    selection.root,
    command,
    vim.tbl_extend('keep', selection, { message = message, visited = vim.tbl_keys(walk.visited) })
  )
end

---Where the person was reading the level that they decided on, goes to what is next.
---@param selection ferry.Selection
---@param may_stay? boolean The decision was not about the hunk under the cursor.
local function move_on(selection, may_stay)
  local project, at = server.status(selection.root), place.of(0)
  local head = state.head(project, selection.level)
  if not project or not at.file or at.tree == 'c' or (at.level or head) ~= head then
    return
  end
  local proposal = state.proposal(project, selection.level)
  if proposal and proposal.pending > 0 and selection.hunks then
    inline.load(selection.root)
    local is_reading = vim.iter(inline.at_cursor()):any(function(hunk)
      return hunk.kept == nil
    end)
    if not (may_stay and is_reading) then
      walk.step(selection.root, 1)
    end
  elseif at.level and project.proposals[1] and project.proposals[1].ready then
    walk.open(selection.root)
  end
end

---@param selection ferry.Selection
function M.accept(selection)
  if decide('accept', selection) then
    move_on(selection)
  end
end

---Accepts a level's folded hunks, and leaves the person at the hunk that they are reading.
---@param root string
---@param level string
function M.accept_folded(root, level)
  local selection = folded(root, level)
  if selection and decide('accept', selection) then
    move_on(selection, true)
  end
end

---Takes back the latest decision, and returns to its hunk so that the next decision is about it.
---With a selection, makes only those hunks pending again.
---@param root string
---@param selection? ferry.Selection
function M.undo(root, selection)
  local undone = server.execute(root, 'undo', selection)
  if not undone then
    return
  end
  server.status(root)
  if selection then
    inline.load(root)
  elseif undone.hunk and vim.bo.filetype ~= 'ferry-ladder' then
    walk.reveal(root, undone.hunk)
  end
end

---Leaves hunks out, with no word to the translator.
---@param selection ferry.Selection
function M.drop(selection)
  if decide('reject', selection) then
    move_on(selection)
  end
end

---Sends work back to the translator. Without a comment, asks for one.
---@param selection ferry.Selection
---@param comment? string
function M.reject(selection, comment)
  if comment then
    return decide('reject', selection, comment) and move_on(selection)
  end
  local hunks = selection.hunks or {}
  local what = #hunks > 0 and text.count(#hunks, 'hunk') .. ' of ' or ''
  require('ferry.compose').open({
    root = selection.root,
    title = ('Reject %s%s: what should change?'):format(what, selection.level),
    send = function(words)
      return decide('reject', selection, words) ~= nil
    end,
    after = function()
      move_on(selection)
    end,
  })
end

return M
