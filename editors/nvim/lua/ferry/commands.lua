-- `:Ferry` and its completion.
local place = require('ferry.place')
local review = require('ferry.review')
local server = require('ferry.server')
local state = require('ferry.state')
local text = require('ferry.text')
local walk = require('ferry.walk')

local M = {}

---@class ferry.Call
---@field root string
---@field words string[] The arguments that the command knows, as in its `takes`.
---@field rest? string What follows them, as typed.
---@field first integer The range of lines.
---@field last integer
---@field has_range boolean

---@class ferry.Command
---@field takes? string[][] For each optional argument, its words. `LEVEL`, `ID` and `SECONDS` stand for any.
---@field comment? boolean Free text may follow.
---@field case? boolean That text is a case's name.
---@field run fun(call: ferry.Call)

---The level that is named, or on screen, or next to be reviewed.
---@param call ferry.Call
---@param index integer
---@return string?
local function level_of(call, index)
  local project = server.status(call.root)
  local next = project and (project.proposals[1] or project.task)
  return call.words[index]
    or place.of(0).level
    or next and next.level
    or text.refuse('name a level, such as FL2')
end

---@param call ferry.Call
---@return 'c'|'rust'
local function language_of(call)
  local is_c = place.of(0).tree == 'c' or vim.bo.filetype == 'c' or vim.bo.filetype == 'cpp'
  return (call.words[1] or is_c and 'c') == 'c' and 'c' or 'rust'
end

---A command that is one of the server's, and opens the view that it gives.
---@param name string
---@param takes? string[][]
---@param argument? fun(call: ferry.Call): table?
---@return ferry.Command
local function remote(name, takes, argument)
  return {
    takes = takes,
    run = function(call)
      local given = (argument or vim.empty_dict)(call)
      local result = given and server.execute(call.root, name, given)
      if result and result.path then
        place.open(result)
      end
    end,
  }
end

---@param verb 'accept'|'reject'|'drop'
---@param scopes string[]
---@return ferry.Command
local function decision(verb, scopes)
  return {
    takes = { scopes, verb == 'accept' and { 'LEVEL' } or nil },
    comment = verb == 'reject',
    run = function(call)
      if vim.b.ferry_escalation and verb ~= 'drop' and not call.words[1] then
        return require('ferry.escalation').answer(call.root, verb --[[@as ferry.Choice]], call.rest)
      end
      if call.words[1] == 'folded' then
        local level = level_of(call, 2)
        return level and review.accept_folded(call.root, level)
      elseif call.words[2] then
        return text.refuse('only `folded` takes a level after it; see `:help :Ferry-accept`')
      end
      local selection = review.select(call.root, call.words[1] or 'hunk', call.first, call.last)
      if selection and verb == 'reject' and call.words[1] ~= 'file' then
        selection = review.at_line(selection, call.first)
      end
      if selection then
        review[verb](selection, call.rest)
      end
    end,
  }
end

---@param call ferry.Call
---@return table?
local function required_level(call)
  local level = call.words[1] or text.refuse('name a level, such as FL2')
  return level and { level = level, path = vim.api.nvim_buf_get_name(0) }
end

---The level that is named, or else that of a stride's row in the ladder.
---@param call ferry.Call
---@return table?
local function rollback_level(call)
  local row = vim.bo.filetype == 'ferry-ladder' and require('ferry.page').item()
  if not call.words[1] and row and row.level and row.level.stride then
    return { level = row.level.id }
  end
  return required_level(call)
end

---`ferry init` builds the project, which takes a while, so this does not wait for it.
---@param call ferry.Call
local function init(call)
  local cmd = require('ferry.config').get().cmd
  if vim.fn.executable(cmd) == 0 then
    return text.refuse(('cannot run `%s`; see `:checkhealth ferry`'):format(cmd))
  end
  text.say('trying builds and cases…')
  vim.system(
    { cmd, 'init' },
    { cwd = call.root },
    vim.schedule_wrap(function(ended)
      if ended.code ~= 0 then
        return text.refuse(vim.trim(ended.stderr))
      end
      text.say('wrote ferry.toml; read it over, then `:Ferry start`')
      if vim.fn.mode() == 'n' then
        place.open({ path = call.root .. '/ferry.toml', line = 0 })
      end
    end)
  )
end

---@param call ferry.Call
local function ask(call)
  local scope, selection = call.words[1] or 'hunk', nil
  if scope == 'hunk' then
    selection = review.asked_about(call.root, call.first)
  else
    selection = review.select(call.root, scope, call.first, call.last)
  end
  if selection then
    require('ferry.threads').ask(selection, call.rest)
  end
end

---@param call ferry.Call
local function changes(call)
  local level = level_of(call, 2)
  if level and call.words[1] then
    return require('ferry.split').open(call.root, level, 'showSinceReview')
  end
  local view = level and server.execute(call.root, 'showSinceReview', { level = level })
  if view then
    place.open(view)
  end
end

local LEVEL, DIFF = { { 'LEVEL' } }, { { 'c', 'rust' }, { 'LEVEL' } }

---@type table<string, ferry.Command>
local COMMANDS = {
  ladder = {
    run = function(call)
      require('ferry.ladder').toggle(call.root)
    end,
  },
  init = { run = init },
  start = {
    takes = { { 'plan', 'reduce', 'LEVEL' } },
    run = function(call)
      server.start(call.root, call.words[1])
    end,
  },
  pause = remote('pause'),
  stop = remote('stop'),

  review = {
    takes = LEVEL,
    run = function(call)
      walk.open(call.root, call.words[1])
    end,
  },
  next = {
    run = function(call)
      walk.step(call.root, 1)
    end,
  },
  prev = {
    run = function(call)
      walk.step(call.root, -1)
    end,
  },
  accept = decision('accept', { 'hunk', 'file', 'folded', 'level', 'LEVEL' }),
  reject = decision('reject', { 'hunk', 'file', 'level', 'LEVEL' }),
  drop = decision('drop', { 'hunk', 'file' }),
  ask = { takes = { { 'hunk', 'level', 'LEVEL' } }, comment = true, run = ask },
  undo = {
    takes = { { 'hunk', 'file' } },
    run = function(call)
      local scope = call.words[1] or call.has_range and 'hunk' or nil
      local selection = scope and review.decided(call.root, scope, call.first, call.last)
      if selection or not scope then
        review.undo(call.root, selection)
      end
    end,
  },
  rollback = remote('rollback', LEVEL, rollback_level),
  answer = {
    takes = { { 'ID' } },
    run = function(call)
      require('ferry.escalation').open(call.root, call.words[1] and vim.fn.str2nr(call.words[1]))
    end,
  },

  diff = remote('showDiff', DIFF, function(call)
    local level = level_of(call, 2)
    return level and { language = language_of(call), level = level }
  end),
  split = {
    takes = DIFF,
    run = function(call)
      local level = level_of(call, 2)
      if level then
        require('ferry.split').open(call.root, level, 'showDiff', language_of(call))
      end
    end,
  },
  summary = remote('showSummary', LEVEL, function(call)
    local level = level_of(call, 1)
    return level and { level = level }
  end),
  changes = { takes = { { 'split' }, { 'LEVEL' } }, run = changes },
  beside = {
    run = function(call)
      require('ferry.beside').toggle(call.root)
    end,
  },
  at = remote('showAtLevel', LEVEL, required_level),
  counterpart = remote('showCounterpart', nil, function(call)
    return { path = vim.api.nvim_buf_get_name(0), line = call.first - 1 }
  end),
  quickfix = {
    takes = LEVEL,
    run = function(call)
      require('ferry.quickfix').open(call.root, call.words[1])
    end,
  },
  log = remote('showLog'),
  report = {
    run = function(call)
      local view = server.execute(call.root, 'showReport')
      if view and not vim.ui.open(view.path) then
        text.refuse('found no browser to open ' .. view.path)
      end
    end,
  },

  check = remote('check', LEVEL, function(call)
    text.say('running the gates…')
    -- The outcome comes later, as a message from the server.
    return { level = call.words[1], quiet = false }
  end),
  refine = remote('refine'),

  reach = remote('reach', { { 'SECONDS' } }, function(call)
    local seconds = tonumber(call.words[1])
    return { path = vim.api.nvim_buf_get_name(0), line = call.first - 1, seconds = seconds }
  end),
  suspects = {
    comment = true,
    case = true,
    run = function(call)
      require('ferry.cause').suspects(call.root, call.rest)
    end,
  },
  debug = {
    takes = { { 'c', 'rust' } },
    comment = true,
    case = true,
    run = function(call)
      require('ferry.cause').debug(call.root, call.words[1], call.rest)
    end,
  },
}

---@param word string
---@param allowed string[]
---@return boolean
local function fits(word, allowed)
  if word:find('^%d+$') then
    return vim.list_contains(allowed, 'ID') or vim.list_contains(allowed, 'SECONDS')
  end
  local is_level = word:find('^FL%d[%d.]*$') or word == 'refine'
  return vim.list_contains(allowed, is_level and 'LEVEL' or word)
end

---Gives each word to the first argument that it fits.
---@param command ferry.Command
---@param line string
---@return string[] words
---@return string rest
---@return integer open The first argument that could still follow.
local function parse(command, line)
  local words, open = {}, 1
  for index, allowed in ipairs(command.takes or {}) do
    local word, after = line:match('^(%S+)%s*(.*)$')
    if word and fits(word, allowed) then
      words[index], line, open = word, after, index + 1
    end
  end
  return words, line, open
end

---@param call vim.api.keyset.create_user_command.command_args
function M.run(call)
  local name, line = vim.trim(call.args):match('^([^%s|]*)%s*(.*)$')
  local command = COMMANDS[name == '' and 'ladder' or name]
  if not command then
    return text.refuse(('there is no command `%s`; see `:help :Ferry`'):format(name))
  end
  -- Neovim's own `-bar` would also cut a comment short, at a `|` or a `"`.
  local own, following = line:match('^(.-)%s*|(.*)$')
  if own and (not command.comment or select(2, parse(command, own)) == '') then
    line = own
  else
    following = nil
  end
  local words, rest = parse(command, line)
  if rest ~= '' and not command.comment then
    return text.refuse(('`%s` does not take `%s`; see `:help :Ferry-%s`'):format(name, rest, name))
  end
  local root = name == 'init' and vim.fn.getcwd() or place.root()
  if not root then
    return text.refuse('there is no ferry.toml here; `:Ferry init` writes one')
  end
  command.run({
    root = root,
    words = words,
    rest = rest ~= '' and rest or nil,
    first = call.line1,
    last = call.line2,
    has_range = call.range > 0,
  })
  if following then
    vim.cmd(following)
  end
end

---@param word string
---@return string[]
local function expand(word)
  local project = state.projects[place.root()]
  if word == 'SECONDS' then
    return {}
  elseif word ~= 'LEVEL' and word ~= 'ID' then
    return { word }
  end
  return vim.tbl_map(function(item)
    return tostring(item.id)
  end, project and (word == 'ID' and project.escalations or state.levels(project)) or {})
end

---@param line string The command line up to the cursor.
---@return string[]
function M.complete(line)
  local before, lead = line:match('Fe%a*%s+(.-)(%S*)$')
  local name, arguments = (before or ''):match('^(%S+)%s*(.*)$')
  local candidates = {}
  if not name then
    candidates = vim.tbl_keys(COMMANDS)
    table.sort(candidates)
  elseif COMMANDS[name] then
    local _, rest, open = parse(COMMANDS[name], arguments)
    local takes = rest == '' and vim.list_slice(COMMANDS[name].takes or {}, open) or {}
    candidates = vim.iter(takes):flatten():map(expand):flatten():totable()
    local root = COMMANDS[name].case and place.root()
    -- A case's name may have spaces, and only the word in hand is replaced.
    for _, case in ipairs(root and require('ferry.cause').case_names(root) or {}) do
      if vim.startswith(case, rest) then
        table.insert(candidates, case:sub(#rest + 1))
      end
    end
  end
  return vim.tbl_filter(function(candidate)
    return vim.startswith(candidate, lead or '')
  end, vim.list.unique(candidates))
end

return M
