-- The order in which a proposal's hunks are read.
local server = require('ferry.server')
local state = require('ferry.state')

local M = {}

---@class ferry.Stop A hunk, as a place to go to.
---@field level string
---@field pair ferry.Pair
---@field hunk ferry.Hunk
---@field path string
---@field line integer From 0.

---@param a ferry.Stop
---@param b ferry.Stop
---@return boolean
local function by_file(a, b)
  if a.pair.file ~= b.pair.file then
    return a.pair.file < b.pair.file
  end
  return a.line < b.line or a.line == b.line and a.hunk.old.start < b.hunk.old.start
end

---@param a ferry.Stop
---@param b ferry.Stop
---@return boolean
local function by_risk(a, b)
  -- An older `ferry` program sends no ranks.
  if a.hunk.rank == b.hunk.rank then
    return by_file(a, b)
  end
  return a.hunk.rank < b.hunk.rank
end

---Level by level, and by risk within each. Folded hunks need no reading, so they all stay last.
---@param stride string[]
---@return fun(a: ferry.Stop, b: ferry.Stop): boolean
local function by_level(stride)
  local places = {}
  for index, level in ipairs(stride) do
    places[level] = index
  end
  ---@param hunk ferry.Hunk
  ---@return integer
  local function place_of(hunk)
    return not hunk.folded and places[hunk.group] or #stride + 1
  end
  return function(a, b)
    if place_of(a.hunk) == place_of(b.hunk) then
      return by_risk(a, b)
    end
    return place_of(a.hunk) < place_of(b.hunk)
  end
end

---All the hunks of a level or of its stride, in the order that the settings ask for.
---@param root string
---@param level string
---@return ferry.Stop[]
function M.stops(root, level)
  ---@type ferry.Proposal?
  local proposal = server.ask(root, 'ferry/proposal', { root = root, level = level })
  local stops = {}
  for _, file in ipairs(proposal and proposal.files or {}) do
    local is_removed = file.change == 'removed'
    for _, hunk in ipairs(file.hunks) do
      local path = is_removed and file.base or file.result
      local line = (is_removed and hunk.old or hunk.new).start
      table.insert(stops, { level = level, pair = file, hunk = hunk, path = path, line = line })
    end
  end
  local stride = state.stride(state.projects[root], level)
  table.sort(stops, require('ferry.config').get().order == 'file' and by_file or by_level(stride))
  return stops
end

---@param root string
---@param level string
---@return ferry.Stop[]
function M.pending(root, level)
  return vim.tbl_filter(function(stop)
    return stop.hunk.kept == nil
  end, M.stops(root, level))
end

---@class ferry.Route The way through one level.
---@field ranked string[] The hunks' ids, as they were last ranked.
---@field ids string[] The same ids, as they are walked.

---Follows a change of the ranks, which evidence or a rework brings. The hunks that were visited stay
---together at the front. So going back retraces the person's steps, and going on leads to the
---riskiest hunk that they have not seen, wherever the one in hand now ranks.
---@param route ferry.Route?
---@param ranked string[]
---@param visited table<string, true?>
---@return ferry.Route
function M.reroute(route, ranked, visited)
  if not route or require('ferry.config').get().order == 'file' then
    return { ranked = ranked, ids = ranked }
  elseif vim.deep_equal(route.ranked, ranked) then
    return route
  end
  local behind = vim.tbl_filter(function(id)
    return visited[id] and vim.list_contains(ranked, id) or false
  end, route.ids)
  return { ranked = ranked, ids = vim.list.unique(vim.list_extend(behind, ranked)) }
end

return M
