-- The line above a view file: which level and file it shows, and how far its review is.
local inline = require('ferry.inline')
local place = require('ferry.place')
local state = require('ferry.state')
local text = require('ferry.text')

local M = {}

local HINT = ':Ferry accept|reject|next   '

---What a level's pages are, and what a file's name gains outside the proposed crate.
local PAGES = {
  c = 'what it adds to the C',
  rust = 'what it adds to the Rust',
  summary = 'summary',
  since = 'what has changed since your review',
}
local SIDES = { base = ', before', reviewed = ', as you reviewed it' }

---@param highlight string
---@param words string
---@return string
function M.paint(highlight, words)
  return ('%%#%s#%s%%*'):format(highlight, (text.flat(words):gsub('%%', '%%%%')))
end

---@return string
function M.render()
  local at, project = place.of(0), state.projects[vim.b.ferry_root]
  if not project or not at.level then
    return ''
  end
  local level = vim.iter(state.levels(project)):find(function(it)
    return it.id == at.level
  end)
  local level_name = ('%s %s'):format(at.level, level and level.name or '')
  -- A level's C is its own, but its Rust is the whole stride's.
  if level and level.stride and at.tree ~= 'c' then
    level_name = state.stride_name(project, level.id)
  end
  local what = at.file and at.file .. (SIDES[at.tree] or '') or PAGES[at.tree] or ''
  local left = (' %s  %%<%s'):format(M.paint('FerryTitle', level_name), M.paint('FerryMuted', what))
  local proposal = (at.tree == 'rust' or at.tree == 'summary') and state.proposal(project, at.level)
  if not proposal then
    return left
  end
  local right = text.count(proposal.pending, 'hunk') .. ' left '
  if proposal.evidence == 'pending' and require('ferry.config').get().evidence then
    right = 'measuring… ' .. right
  elseif proposal.evidence == 'failed' then
    right = 'no evidence · ' .. right
  end
  local here = vim.wo.diff and inline.at_cursor()[1]
  if here and here.kept == nil then
    -- A side of a diff has no room for the evidence between its lines.
    local width = vim.fn.winwidth(0) - #at.level - text.width(right) - 5
    local facts = vim.tbl_map(function(chunk)
      return M.paint(chunk[2] or 'FerryMuted', chunk[1])
    end, require('ferry.evidence').line(here, width))
    return (' %s  %s%%= %s'):format(
      M.paint('FerryTitle', at.level),
      table.concat(facts),
      M.paint('FerryInReview', right)
    )
  end
  local hint = at.file and HINT or ':Ferry review   '
  for number, hunk in ipairs(inline.hunks(0)) do
    local first, last = inline.extent(hunk)
    if first <= vim.fn.line('.') and vim.fn.line('.') <= last then
      left = left .. M.paint('FerryMuted', (' · %d/%d'):format(number, #inline.hunks(0)))
      break
    end
  end
  local has_room = vim.fn.winwidth(0) >= #level_name + #what + #hint + #right + 12
  return left
    .. '%= '
    .. M.paint('FerryFaint', has_room and hint or '')
    .. M.paint('FerryInReview', right)
end

return M
