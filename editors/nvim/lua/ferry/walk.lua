-- Going from hunk to hunk of a proposal. Only a command moves the cursor.
local inline = require('ferry.inline')
local order = require('ferry.order')
local place = require('ferry.place')
local server = require('ferry.server')
local split = require('ferry.split')
local state = require('ferry.state')
local text = require('ferry.text')

local M = {}

---The ids of the hunks to which the person has been taken.
---@type table<string, true?>
M.visited = {}

---The last of them.
---@type string?
local latest

---By project and level.
---@type table<string, ferry.Route?>
local routes = {}

---@param id string
local function note(id)
  M.visited[id] = true
  latest = id
end

---@param root string
---@param stop ferry.Stop
local function visit(root, stop)
  if not split.follow(stop.pair) then
    place.leave_panel()
    place.edit(stop.path)
  end
  inline.load(root)
  place.jump(stop.line)
  inline.frame()
  note(stop.hunk.id)
end

---Goes to a hunk that the current buffer shows.
---@param hunk ferry.PlacedHunk
local function visit_here(hunk)
  vim.cmd("normal! m'")
  place.jump(hunk.range.start.line)
  inline.frame()
  note(hunk.id)
end

---A level's hunks, decided or not, as they are walked.
---@param root string
---@param level string
---@param afresh? boolean Forget the way that the person came.
---@return ferry.Stop[]
local function route(root, level, afresh)
  local ranked, stops = {}, {}
  for _, stop in ipairs(order.stops(root, level)) do
    table.insert(ranked, stop.hunk.id)
    stops[stop.hunk.id] = stop
  end
  local key = vim.fs.joinpath(root, level)
  local way = order.reroute(not afresh and routes[key] or nil, ranked, M.visited)
  routes[key] = way
  return vim.tbl_map(function(id)
    return stops[id]
  end, way.ids)
end

---Goes to the first hunk of a selection, whether or not it is decided.
---@param root string
---@param selection ferry.Selection
function M.reveal(root, selection)
  local stop = vim.iter(order.stops(root, selection.level)):find(function(it)
    return vim.list_contains(selection.hunks, it.hunk.id)
  end)
  if stop then
    visit(root, stop)
  end
end

---Opens the first pending hunk of a level, or of the first proposal that has one. A level of a
---stride that has none left leads to the stride's first.
---@param root string
---@param level? string
function M.open(root, level)
  local project = server.status(root)
  local first = project
    and vim.iter(project.proposals):find(function(proposal)
      return level and proposal.level == state.head(project, level)
        or not level and proposal.pending > 0
    end)
  local pending = vim.tbl_filter(function(it)
    return it.hunk.kept == nil
  end, first and route(root, first.level, true) or {})
  local own = vim.iter(pending):find(function(it)
    return level ~= nil and it.hunk.group == level
  end)
  local stop = own or pending[1]
  if stop then
    visit(root, stop)
  elseif project then
    text.say(level and level .. ' has no hunk to review' or 'nothing waits for review')
  end
end

---Goes to the next or previous pending hunk of the current file.
---@param direction 1|-1
---@return boolean moved
function M.step_in_file(direction)
  local hunks = vim.iter(inline.hunks(0))
  local next = (direction == 1 and hunks or hunks:rev()):find(function(hunk)
    return hunk.kept == nil and (inline.extent(hunk) - vim.fn.line('.')) * direction > 0
  end)
  if next then
    visit_here(next)
  end
  return next ~= nil
end

---The one hunk that the cursor means. A removal has no lines of its own, so it can share the
---cursor's line with another hunk.
---@return ferry.PlacedHunk?
function M.in_hand()
  local here = inline.at_cursor()
  local pending = vim.tbl_filter(function(hunk)
    return hunk.kept == nil
  end, here)
  return vim.iter(pending):find(function(hunk)
    return hunk.id == latest
  end) or pending[1] or here[1]
end

---Where in `stops` the person is: at the hunk under the cursor, or else at the last one visited.
---@param stops ferry.Stop[]
---@return integer?
local function position(stops)
  local here = vim.tbl_map(function(hunk)
    return hunk.id
  end, inline.at_cursor())
  local id = not vim.list_contains(here, latest) and here[1] or latest
  return (vim.iter(ipairs(stops)):find(function(_, stop)
    return stop.hunk.id == id
  end))
end

---Goes to the next or previous pending hunk, through all the level and round again.
---@param root string
---@param direction 1|-1
function M.step(root, direction)
  local at, project, here = place.of(0), state.projects[root], inline.hunks(0)[1]
  local level = at.tree ~= 'c' and (here and here.level or at.level) or nil
  if not (project and level and state.proposal(project, level)) then
    return split.step(direction) or M.open(root)
  elseif require('ferry.config').get().order == 'file' and M.step_in_file(direction) then
    return
  end
  local stops = route(root, level)
  local from = position(stops) or (direction == 1 and 0 or 1)
  for distance = 1, #stops do
    local stop = stops[(from - 1 + distance * direction) % #stops + 1]
    if stop.hunk.kept == nil then
      -- Whoever reads in `rust/` stays there for as long as the cursor can tell the hunks apart.
      local in_rust = not at.level
        and vim.iter(inline.hunks(0)):find(function(hunk)
          return hunk.id == stop.hunk.id
        end)
      local line = in_rust and inline.extent(in_rust)
      if in_rust and line and #inline.on_lines(line, line) == 1 then
        return visit_here(in_rust)
      end
      return visit(root, stop)
    end
  end
  M.open(root)
end

return M
