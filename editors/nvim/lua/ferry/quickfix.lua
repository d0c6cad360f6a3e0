-- All that waits for a person, as a quickfix list.
local evidence = require('ferry.evidence')
local order = require('ferry.order')
local place = require('ferry.place')
local server = require('ferry.server')
local state = require('ferry.state')
local text = require('ferry.text')

local M = {}

---How much of a hunk's evidence its entry has.
local MAX_FACTS = 3

---Findings, failing cases and a level's comments, worst first.
---@param root string
---@param level string?
---@return vim.quickfix.entry[]
local function problems(root, level)
  local found = vim.tbl_filter(function(diagnostic)
    local data = vim.tbl_get(diagnostic, 'user_data', 'lsp', 'data') or {}
    return diagnostic.source == 'ferry'
      and data.root == root
      and not vim.list_contains({ 'hunk', 'proposal', 'escalation' }, diagnostic.code)
      and (diagnostic.code ~= 'comment' or data.level == level)
  end, vim.diagnostic.get())
  -- The turns of a thread share a line, and have to keep their order.
  local keys = {}
  for index, diagnostic in ipairs(found) do
    keys[diagnostic] = ('%d %9d %9d %9d'):format(
      diagnostic.severity,
      diagnostic.bufnr,
      diagnostic.lnum,
      index
    )
  end
  table.sort(found, function(a, b)
    return keys[a] < keys[b]
  end)
  return vim.tbl_map(function(diagnostic)
    return {
      bufnr = diagnostic.bufnr,
      module = place.short(root, vim.api.nvim_buf_get_name(diagnostic.bufnr)),
      lnum = diagnostic.lnum + 1,
      type = ('EWIN'):sub(diagnostic.severity, diagnostic.severity),
      text = text.lines(diagnostic.message)[1],
    }
  end, found)
end

---@param root string
---@param stop ferry.Stop
---@return vim.quickfix.entry
local function entry(root, stop)
  local added, removed = text.lines(stop.hunk.added), text.lines(stop.hunk.removed)
  local first = (stop.hunk.added .. stop.hunk.removed):match('%S[^\r\n]*') or ''
  local facts = vim.tbl_map(function(fact)
    return fact[1]
  end, vim.list_slice(evidence.facts(stop.hunk), 1, MAX_FACTS))
  table.insert(facts, 1, stop.hunk.item or first)
  if stop.hunk.group then
    table.insert(facts, 1, stop.hunk.group)
  end
  return {
    filename = stop.path,
    module = place.short(root, stop.path),
    lnum = stop.line + 1,
    text = ('+%d -%d  %s'):format(#added, #removed, text.flat(table.concat(facts, ' · '))),
  }
end

---@param root string
---@param level? string Whose hunks to list; by default, those of the first proposal.
function M.open(root, level)
  local project = server.status(root)
  if not project then
    return
  end
  level = level or project.proposals[1] and project.proposals[1].level
  local items = vim.tbl_map(function(escalation)
    local path = vim.uri_to_fname(escalation.location.uri)
    return {
      filename = path,
      module = place.short(root, path),
      lnum = escalation.location.range.start.line + 1,
      type = 'W',
      text = ('escalation %d: %s'):format(escalation.id, escalation.question),
    }
  end, project.escalations)
  local head = level and state.head(project, level)
  vim.list_extend(items, problems(root, head))
  for _, stop in ipairs(level and order.pending(root, level) or {}) do
    if level == head or (stop.hunk.group or level) == level then
      table.insert(items, entry(root, stop))
    end
  end
  if #items == 0 then
    return text.say('nothing waits for you')
  end
  local is_ours = vim.fn.getqflist({ title = 0 }).title == 'Ferry'
  vim.fn.setqflist({}, is_ours and 'r' or ' ', { title = 'Ferry', items = items })
  -- The list opens its entries in the window before it, so that should be one for files.
  if not vim.wo.diff then
    place.leave_panel()
  end
  vim.cmd('botright copen')
  vim.b.ferry_root = root
end

return M
