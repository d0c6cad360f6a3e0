-- What the cases and the ranking say about a hunk, in one line.
local text = require('ferry.text')

local M = {}

local SEPARATOR = ' · '

local FOLDS = {
  kit = 'an unchanged file of the kit',
  lock = 'a lock file',
  table = 'a table of data',
  reformatting = 'only reformatting',
}

---The risks that put a hunk before all others.
local GRAVE = { 'unsafe', 'not-run', 'departure' }

---The facts about a hunk. What matters most comes early, since a narrow window cuts off the end.
---@param hunk ferry.Hunk
---@return ferry.Chunk[]
function M.facts(hunk)
  local facts = {}
  if hunk.changed_since_review then
    table.insert(facts, { 'changed since your review', 'FerryInReview' })
  end
  if hunk.folded then
    table.insert(facts, { 'folded: ' .. (FOLDS[hunk.folded] or hunk.folded), 'FerryMuted' })
    return facts
  end
  local evidence = hunk.evidence
  local is_never_run = evidence and evidence.has_code and evidence.cases == 0
  if is_never_run then
    table.insert(facts, { 'no case runs it', 'FerryRisk' })
  elseif evidence and evidence.has_code then
    table.insert(facts, { text.count(evidence.cases, 'case'), 'FerryMuted' })
  end
  local lesser = {}
  for _, risk in ipairs(hunk.risks or {}) do
    if not vim.list_contains(GRAVE, risk.kind) then
      table.insert(lesser, { risk.text, 'FerryMuted' })
    elseif not (is_never_run and risk.kind == 'not-run') then
      table.insert(facts, { risk.text, 'FerryRisk' })
    end
  end
  if evidence and #evidence.c_functions > 0 then
    table.insert(facts, { 'C: ' .. table.concat(evidence.c_functions, ', '), 'FerryMuted' })
  end
  return vim.list_extend(facts, lesser)
end

---The hunk's level in a stride, its rank, and as many of its facts as fit.
---@param hunk ferry.Hunk
---@param width integer
---@return ferry.Chunk[]
function M.line(hunk, width)
  local rank = hunk.rank and ('risk #%d'):format(hunk.rank) or 'hunk'
  if hunk.group then
    rank = hunk.group .. SEPARATOR .. rank
  end
  local chunks = { { rank, hunk.folded and 'FerryMuted' or 'FerryInReview' } }
  local facts = M.facts(hunk)
  if hunk.folded then
    table.insert(facts, { ':Ferry accept folded', 'FerryKey' })
  end
  local room = width - text.width(rank)
  for index, fact in ipairs(facts) do
    room = room - text.width(SEPARATOR)
    -- Two columns are kept for the sign that more follows.
    local words = text.clip(fact[1], math.max(room - 2, 1))
    vim.list_extend(chunks, { { SEPARATOR, 'FerryMuted' }, { words, fact[2] } })
    room = room - text.width(words)
    if room < 12 and index < #facts then
      table.insert(chunks, { vim.endswith(words, '…') and '' or ' …', 'FerryMuted' })
      break
    end
  end
  return chunks
end

return M
