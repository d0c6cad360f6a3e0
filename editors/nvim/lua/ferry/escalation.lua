-- An escalation in a buffer, with its answers. It opens only when asked for.
local Page = require('ferry.page')
local place = require('ferry.place')
local server = require('ferry.server')
local state = require('ferry.state')
local text = require('ferry.text')

local M = {}

local MAX_WIDTH = 96
local DETAIL_LINES = 12

---@param root string
---@param id? integer By default, the oldest.
---@return ferry.Escalation?
local function find(root, id)
  local project = state.projects[root]
  return vim.iter(project and project.escalations or {}):find(function(escalation)
    return escalation.id == id or not id
  end)
end

---@param page ferry.Page
---@param escalation ferry.Escalation
---@param standing boolean
local function answers(page, escalation, standing)
  local effects = {
    { 'a', 'accept', escalation.on_accept },
    { 'r', 'reject', escalation.on_reject },
    { 'i', 'reply', 'Say in your own words what to do.' },
  }
  page:row()
  for _, effect in ipairs(effects) do
    local key, choice, words = unpack(effect)
    local is_best = choice == escalation.recommended
    local lead = {
      { key .. '  ', 'FerryKey' },
      { ('%-8s'):format(choice), is_best and 'FerryAccepted' or nil },
    }
    words = is_best and 'Recommended. ' .. words or words
    page:paragraph(lead, words, not is_best and 'FerryMuted' or nil, choice)
  end
  local box = { { 's  ', 'FerryKey' }, { standing and '[x]     ' or '[ ]     ' } }
  page:paragraph(box, 'Make the answer a standing rule.', 'FerryMuted', 'standing')
end

---@param page ferry.Page
---@param escalation ferry.Escalation
local function account(page, escalation)
  page:heading('What happened')
  page:paragraph({}, escalation.happened)
  if #escalation.tried > 0 then
    page:heading('What was tried')
  end
  for _, round in ipairs(escalation.tried) do
    page:paragraph({ { '· ', 'FerryMuted' } }, round)
  end
  if #escalation.evidence > 0 then
    page:heading('Evidence')
  end
  for _, finding in ipairs(escalation.evidence) do
    local where = finding.line and ('%s:%d'):format(finding.file, finding.line)
    page:paragraph(
      { { '✗ ', 'FerryFailed' } },
      (where and where .. ': ' or '') .. finding.message,
      nil,
      finding
    )
    local detail = text.lines(finding.detail or '')
    local first = detail[1] and vim.endswith(finding.message, detail[1]) and 2 or 1
    for _, line in ipairs(vim.list_slice(detail, first, DETAIL_LINES)) do
      local highlight = ({ ['+'] = 'FerryAddedSign', ['-'] = 'FerryRemovedSign' })[line:sub(1, 1)]
      page:row({ { '  │ ', 'FerryFaint' }, { line, highlight or 'FerryMuted' } }, {}, finding)
    end
  end
end

---@param buf integer
local function draw(buf)
  local about, width = vim.b[buf], vim.fn.winwidth(vim.fn.win_findbuf(buf)[1] or 0)
  local page = Page.new(math.max(math.min(width, MAX_WIDTH), 40))
  local escalation = find(about.ferry_root, about.ferry_escalation)
  if escalation then
    page:row({
      { '? ', 'FerryEscalation' },
      { ('Escalation %d, at %s'):format(escalation.id, escalation.level), 'FerryMuted' },
    })
    page:row()
    page:paragraph({}, escalation.question, 'FerryTitle')
    answers(page, escalation, about.ferry_standing == true)
    account(page, escalation)
  else
    page:row({
      { '✓ ', 'FerryAccepted' },
      { ('Escalation %d is answered.'):format(about.ferry_escalation) },
    })
  end
  page:row()
  page:legend({
    { key = '<CR>', label = 'choose, or open the evidence' },
    { key = 'q', label = 'close' },
  })
  page:draw(buf)
end

---Goes back to what the window showed before.
local function close()
  local before = vim.fn.bufnr('#')
  vim.cmd(before > 0 and before ~= vim.fn.bufnr() and 'buffer #' or 'enew')
end

---@param root string
---@param id integer
---@param choice ferry.Choice
---@param message? string
---@param standing? boolean
---@return boolean answered
local function send(root, id, choice, message, standing)
  return server.execute(
    root,
    'answer',
    { id = id, choice = choice, message = message, standing = standing }
  ) ~= nil
end

---@param root string
---@param id integer
local function after_answer(root, id)
  server.status(root)
  if vim.b.ferry_escalation == id then
    close()
  end
end

---Asks for words to go with an answer.
---@param root string
---@param id integer
---@param choice ferry.Choice
function M.compose(root, id, choice)
  local standing = vim.b.ferry_standing
  require('ferry.compose').open({
    root = root,
    title = (
      choice == 'reply' and 'Reply to escalation %d' or 'Reject escalation %d: why? (optional)'
    ):format(id),
    optional = choice ~= 'reply',
    send = function(words)
      return send(root, id, choice, words, standing)
    end,
    after = function()
      after_answer(root, id)
    end,
  })
end

---Answers the escalation in the current buffer.
---@param root string
---@param choice ferry.Choice
---@param message? string
function M.answer(root, choice, message)
  local id = vim.b.ferry_escalation
  if choice ~= 'accept' and not message then
    M.compose(root, id, choice)
  elseif send(root, id, choice, message, vim.b.ferry_standing) then
    after_answer(root, id)
  end
end

---@param root string
---@param item ferry.Choice|'standing'|ferry.Finding|nil
local function choose(root, item)
  if item == 'standing' then
    vim.b.ferry_standing = not vim.b.ferry_standing
    draw(vim.api.nvim_get_current_buf())
  elseif type(item) == 'string' then
    M.answer(root, item --[[@as ferry.Choice]])
  elseif item then
    local escalation = find(root, vim.b.ferry_escalation)
    ---@type ferry.View?
    local view = item.case and server.execute(root, 'showCase', { case = item.case })
      or escalation
        and {
          path = vim.uri_to_fname(escalation.location.uri),
          line = escalation.location.range.start.line,
        }
    if view then
      vim.cmd('belowright split')
      place.open(view)
    end
  end
end

---@type ferry.Key[]
local KEYS =
  { { key = '<CR>', label = 'choose', run = choose }, { key = 'q', label = 'close', run = close } }
for key, item in pairs({ a = 'accept', r = 'reject', i = 'reply', s = 'standing' }) do
  table.insert(KEYS, {
    key = key,
    label = item,
    run = function(root)
      choose(root, item)
    end,
  })
end

---@param root string
---@param id? integer By default, the oldest.
function M.open(root, id)
  local escalation = server.status(root) and find(root, id)
  if not escalation then
    return text.say(id and ('escalation %d is not open'):format(id) or 'no escalation is open')
  end
  place.leave_panel()
  local buf = Page.open('escalation', root, KEYS)
  vim.b[buf].ferry_escalation = escalation.id
  draw(buf)
  Page.seek(function(item)
    return item == escalation.recommended
  end)
end

local function redraw()
  for _, buf in ipairs(vim.api.nvim_list_bufs()) do
    if vim.b[buf].ferry_escalation then
      draw(buf)
    end
  end
end

state.on_update('ferry.escalation', redraw)
vim.api.nvim_create_autocmd('WinResized', { group = 'ferry.escalation', callback = redraw })

return M
