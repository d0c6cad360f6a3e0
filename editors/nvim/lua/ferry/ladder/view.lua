-- What the ladder window says.
local Page = require('ferry.page')
local state = require('ferry.state')
local text = require('ferry.text')

local M = {}

---@class ferry.LadderRow What a row stands for.
---@field level? ferry.Level
---@field escalation? ferry.Escalation
---@field omission? ferry.Omission
---@field activity? boolean

---@type table<string, ferry.Chunk>
local MARKS = {
  ['planned'] = { '·', 'FerryFaint' },
  ['reduced'] = { '○', 'FerryMuted' },
  ['translating'] = { '●', 'FerryWorking' },
  ['in-review'] = { '◆', 'FerryInReview' },
  ['accepted'] = { '✓', 'FerryAccepted' },
}

---@param project ferry.Project
---@return ferry.Chunk
local function condition(project)
  local needs_person = #project.escalations + #project.proposals > 0
  if project.done then
    return { '✓ ' .. state.done_words(project), 'FerryAccepted' }
  elseif state.is_working(project) then
    return { '● running', 'FerryWorking' }
  elseif not project.running and project.ending and project.ending.why == 'failed' then
    return { '✗ failed', 'FerryFailed' }
  elseif project.outdated and not needs_person then
    return { '! outdated', 'FerryEscalation' }
  end
  return needs_person and { '◆ waiting for you', 'FerryInReview' }
    or { '○ not running', 'FerryMuted' }
end

---What a level is at, in a word or two.
---@param project ferry.Project
---@param level ferry.Level
---@return ferry.Chunk mark
---@return ferry.Chunk note
local function standing(project, level)
  local mark, proposal = MARKS[level.state], state.proposal(project, level.id)
  local head = state.head(project, level.id)
  local is_asked = vim.iter(project.escalations):any(function(escalation)
    return escalation.level == level.id
  end)
  if is_asked then
    return { '?', 'FerryEscalation' }, { 'escalated', 'FerryEscalation' }
  elseif project.running and project.task and project.task.level == head then
    return MARKS.translating, { project.task.stage, 'FerryWorking' }
  elseif project.failing[level.id] then
    return { '✗', 'FerryFailed' }, {
      ('%d failing'):format(project.failing[level.id]),
      'FerryFailed',
    }
  elseif level.state == 'translating' and not project.running then
    return mark, { 'needs a run', 'FerryMuted' }
  elseif proposal and level.state == 'in-review' and head ~= level.id then
    return mark, { 'with ' .. head, 'FerryMuted' }
  elseif proposal and level.state == 'in-review' then
    return mark,
      { text.count(proposal.pending, 'hunk'), proposal.ready and mark[2] or 'FerryMuted' }
  end
  local waived = project.waived[level.id]
  return mark, waived and { ('%d waived'):format(waived), 'FerryOmission' } or { '' }
end

---A level's piece of the bracket that joins the rows of its stride.
---@param level ferry.Level
---@return string
local function bracket(level)
  local stride = level.stride
  if not stride then
    return ' '
  elseif level.id == stride[1] then
    return '┌'
  end
  return level.id == stride[#stride] and '└' or '│'
end

---@param seconds number
---@return string
local function duration(seconds)
  if seconds >= 5400 then
    return ('%.1f h'):format(seconds / 3600)
  end
  return seconds >= 90 and ('%.0f min'):format(seconds / 60) or ('%.0f s'):format(seconds)
end

---What other projects suggest that the rest will take, until this one has a pace of its own.
---@param page ferry.Page
---@param project ferry.Project
local function estimate(page, project)
  local least, most = unpack(project.estimate.range or {})
  if most and most.seconds > 0 then
    local money = ('$%.2f to $%.2f'):format(least.usd, most.usd)
    local time = ('%s to %s'):format(duration(least.seconds), duration(most.seconds))
    page:paragraph({}, ('ahead: %s · %s'):format(money, time), 'FerryMuted')
  end
end

---@param page ferry.Page
---@param project ferry.Project
local function header(page, project)
  page:row({ { vim.fs.basename(project.root), 'FerryTitle' } }, { condition(project) })
  local bar, cells = {}, page.width - 2
  for index, level in ipairs(project.levels) do
    local size = math.floor(cells * index / #project.levels)
      - math.floor(cells * (index - 1) / #project.levels)
    local mark = standing(project, level)
    table.insert(bar, { ('━'):rep(size), mark == MARKS.reduced and 'FerryFaint' or mark[2] })
  end
  if #bar > 0 then
    page:row(bar)
    local facts = { ('%d of %d accepted'):format(state.accepted(project), #project.levels) }
    if project.record then
      table.insert(facts, ('%d%% of the C tested'):format(project.record.coverage))
    end
    if project.spend.usd > 0 then
      table.insert(facts, ('$%.2f'):format(project.spend.usd))
    elseif project.spend.tokens > 0 then
      table.insert(facts, ('%dk tokens'):format(math.ceil(project.spend.tokens / 1000)))
    end
    page:paragraph({}, table.concat(facts, ' · '), 'FerryMuted')
    estimate(page, project)
  elseif not project.running then
    page:row()
    page:paragraph(
      {},
      'Nothing is planned yet. Press s to record the C, plan its levels and start.'
    )
  end
  if project.outdated then
    page:row()
    page:paragraph({}, ('No longer done: %s.'):format(project.outdated), 'FerryEscalation')
    if not project.running then
      page:paragraph({}, 'Press s to have the port judged again.', 'FerryMuted')
    end
  end
  local warning = state.warnings[project.root]
  if warning then
    page:row()
    page:paragraph({}, warning, 'FerryEscalation')
  end
  local ending = project.ending
  if ending and ending.why == 'failed' and not project.running then
    page:row()
    page:paragraph({}, ending.message or '', 'FerryFailed')
    page:paragraph({}, ending.hint or '', 'FerryMuted')
  end
end

---@param page ferry.Page
---@param project ferry.Project
local function levels(page, project)
  local all, id_width = state.levels(project), 0
  local has_strides = vim.iter(all):any(function(level)
    return level.stride ~= nil
  end)
  for _, level in ipairs(all) do
    id_width = math.max(id_width, #level.id)
  end
  if #all > 0 then
    page:heading('Levels', ('%9s %8s'):format('cases', 'C lines'))
  end
  for _, level in ipairs(all) do
    local mark, note = standing(project, level)
    local is_short = level.passed and level.passed < level.cases and level.state ~= 'accepted'
    local cases = is_short and ('%d/%d'):format(level.passed, level.cases) or tostring(level.cases)
    local is_ahead = mark == MARKS.planned or mark == MARKS.reduced
    local gap = has_strides and (' %s '):format(bracket(level)) or '  '
    page:row({
      mark,
      { (' %-' .. id_width .. 's%s'):format(level.id, gap), 'FerryMuted' },
      { level.name, is_ahead and 'FerryMuted' or nil },
    }, {
      note,
      { (' %7s'):format(cases), is_short and 'FerryEscalation' or 'FerryMuted' },
      { (' %8s'):format(level.c_lines > 0 and level.c_lines or ''), 'FerryMuted' },
    }, { level = level })
  end
end

---@param page ferry.Page
---@param project ferry.Project
---@param unfolded table<string, boolean?> Whether each omission shows its details, by its summary.
local function omissions(page, project, unfolded)
  if #project.omissions > 0 then
    page:heading('Omissions', 'not covered by the verdict')
  end
  for _, omission in ipairs(project.omissions) do
    local item = { omission = omission }
    local is_open = unfolded[omission.summary]
    local sign = ' '
    if #omission.details > 0 then
      sign = is_open and '▾' or '▸'
    end
    local kind = omission.kind:gsub('-', ' ')
    local lead = { { sign .. ' ', 'FerryMuted' }, { ('%-12s  '):format(kind), 'FerryOmission' } }
    page:paragraph(lead, omission.summary, nil, item)
    if is_open then
      for _, detail in ipairs(omission.details) do
        page:paragraph({ { '  · ', 'FerryFaint' } }, detail, 'FerryMuted', item)
      end
    end
  end
end

---@param page ferry.Page
---@param project ferry.Project
---@param height integer The page's rows when this is done, at most.
local function activity(page, project, height)
  local task, progress = project.task, state.is_working(project) and project.progress
  local lines = (state.activity[project.root] or {}).lines or {}
  if #lines == 0 and not progress then
    return
  end
  local who = task and ('%s · %s'):format(state.stride_name(project, task.level), task.agent)
  page:heading('Activity', who)
  if progress then
    local count = progress.total > 0 and ('%d/%d'):format(progress.done, progress.total) or ''
    page:row(
      { { progress.step, 'FerryWorking' } },
      { { count, 'FerryWorking' } },
      { activity = true }
    )
  end
  for index = math.max(1, #lines - math.max(height - #page.rows, 3) + 1), #lines do
    page:row({ { '│ ', 'FerryFaint' }, { lines[index], 'FerryMuted' } }, {}, { activity = true })
  end
end

---@param project ferry.Project?
---@param keys ferry.Key[]
---@param width integer
---@param height integer
---@param unfolded table<string, boolean?> Whether each omission shows its details, by its summary.
---@return ferry.Page
function M.render(project, keys, width, height, unfolded)
  local page = Page.new(width)
  local foot = Page.new(width)
  if not project then
    page:paragraph({}, 'The language server has stopped. `:Ferry` starts it again.', 'FerryMuted')
    return page
  end
  foot:row()
  foot:legend(keys)
  header(page, project)
  levels(page, project)
  if #project.escalations > 0 then
    page:heading('Escalations')
  end
  for _, escalation in ipairs(project.escalations) do
    local lead = { { '? ', 'FerryEscalation' }, { escalation.level .. '  ', 'FerryMuted' } }
    page:paragraph(lead, text.clip(escalation.question, 240), nil, { escalation = escalation })
  end
  omissions(page, project, unfolded)
  activity(page, project, height - #foot.rows)
  while #page.rows + #foot.rows < height do
    page:row()
  end
  vim.list_extend(page.rows, foot.rows)
  return page
end

return M
