-- Questions, comments and their answers, drawn under the line that they are about.
local place = require('ferry.place')
local server = require('ferry.server')
local state = require('ferry.state')
local text = require('ferry.text')

local M = {}

local MAX_WIDTH = 100
---The cursor cannot enter virtual lines, so a thread has to fit in the window.
local MAX_TURN_LINES = 12

local namespace = vim.api.nvim_create_namespace('ferry.threads')

---@class ferry.Turn
---@field line integer From 0.
---@field speaker string
---@field body string
---@field awaiting? boolean
---@field thread? integer

---What each buffer shows.
---@type table<integer, ferry.Turn[]?>
local shown = {}

---@param turn ferry.Turn
---@param is_last boolean
---@param width integer
---@return ferry.Chunk[][]
local function rows_of(turn, is_last, width)
  local bar = { '  ┃ ', 'FerryInReview' }
  local speaker = ('%-10s  '):format(turn.speaker == 'person' and 'you' or turn.speaker)
  local indent = { (' '):rep(#speaker) }
  local rows = {}
  local lines = text.wrap(turn.body ~= '' and turn.body or '(no words)', width - 5 - #speaker)
  for number, line in ipairs(vim.list_slice(lines, 1, MAX_TURN_LINES)) do
    table.insert(rows, { bar, number == 1 and { speaker, 'FerryTitle' } or indent, { line } })
  end
  if #lines > MAX_TURN_LINES then
    table.insert(rows, { bar, indent, { '… CTRL-W d on this line shows it all', 'FerryMuted' } })
  end
  if is_last and turn.awaiting then
    table.insert(rows, { bar, indent, { 'no answer yet', 'FerryMuted' } })
  elseif is_last and turn.thread then
    table.insert(rows, { bar, indent, { ':Ferry ask on this line replies', 'FerryMuted' } })
  end
  return rows
end

---@param buf integer
function M.draw(buf)
  vim.api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
  if not place.has_virtual_lines(buf) then
    return
  end
  local width = math.min(place.text_width(buf), MAX_WIDTH)
  local by_line = {}
  for _, turn in ipairs(shown[buf] or {}) do
    local line = math.min(turn.line, vim.api.nvim_buf_line_count(buf) - 1)
    by_line[line] = vim.list_extend(by_line[line] or {}, { turn })
  end
  for line, turns in pairs(by_line) do
    local rows = {}
    for index, turn in ipairs(turns) do
      vim.list_extend(rows, rows_of(turn, index == #turns, width))
    end
    vim.api.nvim_buf_set_extmark(buf, namespace, line, 0, { virt_lines = rows })
  end
end

---Draws a buffer's threads anew. Its diagnostics say whether it has any, and its proposal says who
---speaks. A thread that has outlived its proposal has only the diagnostics.
---@param buf integer
---@param diagnostics lsp.Diagnostic[]
function M.refresh(buf, diagnostics)
  local turns = {}
  for _, diagnostic in ipairs(diagnostics) do
    if diagnostic.code == 'comment' then
      local speaker, body = diagnostic.message:match('^(%a+): (.*)$')
      table.insert(turns, {
        line = diagnostic.range.start.line,
        speaker = speaker or 'ferry',
        body = body or diagnostic.message,
      })
    end
  end
  if not vim.api.nvim_buf_is_loaded(buf) then
    shown[buf] = nil
    return
  end
  shown[buf] = turns
  local root, at = place.root(buf), place.of(buf)
  if #turns == 0 or not root or not at.level or at.tree ~= 'rust' then
    return M.draw(buf)
  end
  ---@param proposal ferry.Proposal?
  local function show(proposal)
    if shown[buf] ~= turns or not vim.api.nvim_buf_is_loaded(buf) then
      return
    end
    local spoken = {}
    for _, comment in ipairs(proposal and proposal.comments or {}) do
      if comment.body and comment.location and comment.file == at.file then
        local line = comment.location.range.start.line
        table.insert(spoken, vim.tbl_extend('keep', { line = line }, comment))
      end
    end
    shown[buf] = #spoken > 0 and spoken or turns
    M.draw(buf)
  end
  server.request(root, 'ferry/proposal', { root = root, level = at.level }, show, function()
    show(nil)
  end)
end

---@param line integer From 1.
---@return boolean
local function has_thread(line)
  return vim.iter(shown[vim.api.nvim_get_current_buf()] or {}):any(function(turn)
    return turn.thread ~= nil and turn.line == line - 1
  end)
end

---@class ferry.Question One that was asked here, and has no answer yet.
---@field root string
---@field level string
---@field thread integer

---@type table<ferry.Question, true?>
local awaited = {}

---Says when a question has its answer, since the person has probably read on.
---@param question ferry.Question
local function listen(question)
  ---@param proposal ferry.Proposal
  local function heard(proposal)
    local last = vim.iter(proposal.comments):rfind(function(comment)
      return comment.thread == question.thread
    end)
    if not awaited[question] or last and last.awaiting then
      return
    end
    awaited[question] = nil
    if last and last.location then
      local where = ('%s:%d'):format(last.file, last.location.range.start.line + 1)
      text.say(
        ('%s has an answer at %s; `:Ferry quickfix` leads there'):format(question.level, where)
      )
    elseif last then
      text.say(('%s has an answer in `:Ferry summary`'):format(question.level))
    end
  end
  local about = { root = question.root, level = question.level }
  server.request(question.root, 'ferry/proposal', about, heard, function()
    awaited[question] = nil
  end)
end

---Asks the translator, and rejects nothing. Without words, opens a window for them.
---@param selection ferry.Selection
---@param words? string
function M.ask(selection, words)
  ---@param message string
  ---@return boolean
  local function send(message)
    local argument = vim.tbl_extend('keep', selection, { message = message })
    local asked = server.execute(selection.root, 'ask', argument)
    if asked then
      awaited[{ root = selection.root, level = selection.level, thread = asked.thread }] = true
    end
    return asked ~= nil
  end
  if words then
    send(words)
    return
  end
  local about = (selection.hunks or {})[1]
  local line = about and tonumber(about:match(':(%d+)$'))
  local title = 'Ask about ' .. (about and 'this hunk' or selection.level)
  if line then
    title = (has_thread(line) and 'Reply at ' or 'Ask about ') .. about
  end
  require('ferry.compose').open({ root = selection.root, title = title, send = send })
end

state.on_update('ferry.threads', function(update)
  for question in pairs(update.review and awaited or {}) do
    if question.root == update.root then
      listen(question)
    end
  end
end)

return M
