-- Walking through a proposal's hunks, and deciding them.
local inline = require('ferry.inline')
local place = require('ferry.place')
local server = require('ferry.server')
local split = require('ferry.split')
local state = require('ferry.state')
local text = require('ferry.text')

local M = {}

---@class ferry.Stop A hunk, as a place to go to.
---@field pair ferry.Pair
---@field hunk ferry.Hunk
---@field path string
---@field line integer From 0.

---The ids of the hunks to which the person has been taken.
---@type table<string, true?>
local visited = {}

---Those of a level's hunks that are wanted, in the order of their files and lines.
---@param root string
---@param level string
---@param is_wanted fun(hunk: ferry.Hunk): boolean
---@return ferry.Stop[]
local function stops_where(root, level, is_wanted)
  ---@type ferry.Proposal?
  local proposal = server.ask(root, 'ferry/proposal', { root = root, level = level })
  local stops = {}
  for _, file in ipairs(proposal and proposal.files or {}) do
    local is_removed = file.change == 'removed'
    for _, hunk in ipairs(vim.tbl_filter(is_wanted, file.hunks)) do
      local path = is_removed and file.base or file.result
      local lines = is_removed and hunk.old or hunk.new
      table.insert(stops, { pair = file, hunk = hunk, path = path, line = lines.start })
    end
  end
  table.sort(stops, function(a, b)
    return a.pair.file < b.pair.file or a.pair.file == b.pair.file and a.line < b.line
  end)
  return stops
end

---A level's pending hunks.
---@param root string
---@param level string
---@return ferry.Stop[]
function M.stops(root, level)
  return stops_where(root, level, function(hunk)
    return hunk.kept == nil
  end)
end

---@param root string
---@param stop ferry.Stop
local function visit(root, stop)
  if not split.follow(stop.pair) then
    place.leave_panel()
    place.edit(stop.path)
  end
  place.jump(stop.line)
  inline.load(root)
  visited[stop.hunk.id] = true
end

---Goes to the first hunk of a selection, whether or not it is decided.
---@param root string
---@param selection ferry.Selection
local function reveal(root, selection)
  local stop = stops_where(root, selection.level, function(hunk)
    return vim.list_contains(selection.hunks, hunk.id)
  end)[1]
  if stop then
    visit(root, stop)
  end
end

---Opens the first pending hunk of a level, or of the first proposal that has one.
---@param root string
---@param level? string
function M.open(root, level)
  local project = server.status(root)
  local first = project
    and vim.iter(project.proposals):find(function(proposal)
      return proposal.level == level or not level and proposal.pending > 0
    end)
  local stop = first and M.stops(root, first.level)[1]
  if stop then
    visit(root, stop)
  elseif project then
    text.say(level and level .. ' has no hunk to review' or 'nothing waits for review')
  end
end

---@param direction 1|-1
---@return boolean moved
local function step_in_buffer(direction)
  local hunks = vim.iter(inline.hunks(0))
  local next = (direction == 1 and hunks or hunks:rev()):find(function(hunk)
    return hunk.kept == nil and (inline.extent(hunk) - vim.fn.line('.')) * direction > 0
  end)
  if next then
    vim.cmd("normal! m'")
    place.jump(next.range.start.line)
    visited[next.id] = true
  end
  return next ~= nil
end

---Goes to the next or previous pending hunk, through the level's files and round again.
---@param root string
---@param direction 1|-1
function M.step(root, direction)
  local at, project, here = place.of(0), state.projects[root], inline.hunks(0)[1]
  local level = at.tree ~= 'c' and (here and here.level or at.level) or nil
  if not (project and level and state.proposal(project, level)) then
    return split.step(direction) or M.open(root)
  elseif step_in_buffer(direction) then
    return
  end
  local stops, file = M.stops(root, level), at.file or ''
  local ahead = direction == 1 and vim.iter(stops) or vim.iter(stops):rev()
  local stop = ahead:find(function(it)
    return it.pair.file ~= file and (it.pair.file > file) == (direction == 1)
  end) or stops[direction == 1 and 1 or #stops]
  if stop then
    visit(root, stop)
  else
    M.open(root)
  end
end

---A whole level, as the person last saw it.
---@param root string
---@param level string
---@return ferry.Selection
function M.level(root, level)
  local here, project = inline.hunks(0)[1], state.projects[root]
  local seen = here and here.level == level and here or project and state.proposal(project, level)
  return { root = root, level = level, proposal = seen and seen.proposal }
end

---What a scope means in the current buffer. If it means nothing, the person is told.
---@param root string
---@param scope string `hunk`, `file`, `level`, or a level's id.
---@param first integer The lines that `hunk` is about.
---@param last integer
---@return ferry.Selection?
function M.select(root, scope, first, last)
  local hunks = inline.hunks(0)
  local level = hunks[1] and hunks[1].level or place.of(0).level
  if scope ~= 'hunk' and scope ~= 'file' then
    level = scope == 'level' and level or scope
    return level ~= 'level' and M.level(root, level) or text.refuse('name a level, such as FL2')
  end
  local ids = {}
  for _, hunk in ipairs(hunks) do
    local from, to = inline.extent(hunk)
    if scope == 'file' and hunk.kept == nil or scope == 'hunk' and from <= last and first <= to then
      table.insert(ids, hunk.id)
    end
  end
  if #ids == 0 then
    return text.refuse('there is no hunk to decide here; `:Ferry next` goes to one')
  end
  local selection =
    { root = root, level = hunks[1].level, proposal = hunks[1].proposal, hunks = ids }
  if not place.of(0).level and not require('ferry.config').get().inline then
    reveal(root, selection)
    return text.refuse('that file did not show the proposed code; decide here, where it does')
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
    vim.tbl_extend('keep', selection, { message = message, visited = vim.tbl_keys(visited) })
  )
end

---Where the person was reading the level that they decided on, goes to what is next.
---@param selection ferry.Selection
local function move_on(selection)
  local project, at = server.status(selection.root), place.of(0)
  if
    not project
    or not at.file
    or at.tree == 'c'
    or (at.level or selection.level) ~= selection.level
  then
    return
  end
  local proposal = state.proposal(project, selection.level)
  if proposal and proposal.pending > 0 and selection.hunks then
    inline.load(selection.root)
    M.step(selection.root, 1)
  elseif at.level and project.proposals[1] and project.proposals[1].ready then
    M.open(selection.root)
  end
end

---@param selection ferry.Selection
function M.accept(selection)
  if decide('accept', selection) then
    move_on(selection)
  end
end

---Takes back the latest decision, and returns to its hunk so that the next decision is about it.
---@param root string
function M.undo(root)
  local undone = server.execute(root, 'undo')
  if undone and undone.hunk and vim.bo.filetype ~= 'ferry-ladder' then
    server.status(root)
    reveal(root, undone.hunk)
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
