-- The line above a view file: which level and file it shows, and how far its review is.
local inline = require('ferry.inline')
local place = require('ferry.place')
local state = require('ferry.state')
local text = require('ferry.text')

local M = {}

local HINT = ':Ferry accept|reject|next   '

---@param highlight string
---@param words string
---@return string
local function paint(highlight, words)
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
  local what = at.file or (at.tree == 'c' and 'what it adds to the C' or 'what it adds to the Rust')
  local left = (' %s  %%<%s'):format(
    paint('FerryTitle', level_name),
    paint('FerryMuted', what .. (at.tree == 'base' and ', before' or ''))
  )
  local proposal = at.tree == 'rust' and state.proposal(project, at.level)
  if not proposal then
    return left
  end
  local right = text.count(proposal.pending, 'hunk') .. ' left '
  for number, hunk in ipairs(inline.hunks(0)) do
    local first, last = inline.extent(hunk)
    if first <= vim.fn.line('.') and vim.fn.line('.') <= last then
      left = left .. paint('FerryMuted', (' · %d/%d'):format(number, #inline.hunks(0)))
      break
    end
  end
  local has_room = vim.fn.winwidth(0) >= #level_name + #what + #HINT + #right + 12
  return left
    .. '%= '
    .. paint('FerryFaint', has_room and HINT or '')
    .. paint('FerryInReview', right)
end

return M
