-- From a failing case to its cause: the functions to suspect, and a debugger.
local place = require('ferry.place')
local server = require('ferry.server')
local text = require('ferry.text')

local M = {}

---The suspects that were last found in each project.
---@type table<string, ferry.Suspects?>
local latest = {}

---@param root string
---@return ferry.Case[]
local function cases(root)
  return server.ask(root, 'ferry/cases', { root = root }) or {}
end

---@param all ferry.Case[]
---@param is_wanted fun(case: ferry.Case): boolean
---@return string[]
local function names(all, is_wanted)
  return vim
    .iter(all)
    :filter(is_wanted)
    :map(function(case)
      return case.name
    end)
    :totable()
end

---@param case ferry.Case
---@return boolean
local function fails(case)
  return case.state == 'failing'
end

---Every case's name, with those that fail first.
---@param root string
---@return string[]
function M.case_names(root)
  local all = cases(root)
  local others = names(all, function(case)
    return not fails(case)
  end)
  return vim.list_extend(names(all, fails), others)
end

---Finds the case that a command without one means: that of the current file, or else `usual` if it
---still fails, or else one that fails. The person picks among several.
---@param root string
---@param usual string?
---@param action fun(case: string)
local function choose(root, usual, action)
  local all, path = cases(root), vim.uv.fs_realpath(vim.api.nvim_buf_get_name(0))
  local choices = names(all, function(case)
    return case.path == path
  end)
  if #choices == 0 then
    choices = names(all, fails)
    choices = vim.list_contains(choices, usual) and { usual } or choices
  end
  if #choices == 0 then
    return text.refuse('no case is known to fail; name one, or run `:Ferry check`')
  elseif #choices == 1 then
    return action(choices[1])
  end
  vim.ui.select(choices, { prompt = 'Which case?', format_item = text.flat }, function(case)
    if case then
      -- Otherwise a message under the built-in picker's list would wait for a key.
      vim.cmd.redraw()
      action(case)
    end
  end)
end

---Has the cases run. `M.found` follows.
---@param root string
---@param case? string
function M.suspects(root, case)
  if not case then
    return choose(root, nil, function(chosen)
      M.suspects(root, chosen)
    end)
  elseif server.execute(root, 'showSuspects', { case = case }) then
    text.say(('running the cases to find the cause of %s…'):format(case))
  end
end

---Lists the suspects. That can be long after they were asked for, so the cursor stays where it is.
---@param found ferry.Suspects
function M.found(found)
  latest[found.root] = found
  local items = {}
  ---@param location lsp.Location?
  ---@param words string
  local function add(location, words)
    if location then
      local path = vim.uri_to_fname(location.uri)
      table.insert(items, {
        filename = path,
        module = place.short(found.root, path),
        lnum = location.range.start.line + 1,
        text = text.flat(words),
      })
    end
  end
  for rank, suspect in ipairs(found.suspects) do
    local words = ('%d. %s'):format(rank, suspect.text)
    add(suspect.rust, words)
    add(suspect.c, suspect.rust and ('%d. its C'):format(rank) or words)
  end
  if #items == 0 then
    return text.say(('nothing stands out for %s; try `:Ferry debug`'):format(found.case))
  end
  table.insert(items, { text = text.flat(found.basis) })
  vim.fn.setqflist({}, ' ', { title = 'Ferry: suspects for ' .. found.case, items = items })
  if vim.fn.mode() == 'n' and vim.fn.getcmdwintype() == '' then
    local win = vim.api.nvim_get_current_win()
    vim.cmd('botright copen')
    vim.b.ferry_root = found.root
    vim.api.nvim_set_current_win(win)
  end
  local count = text.count(#found.suspects, 'suspect')
  text.say(count .. ' in the quickfix list; `:Ferry debug` stops at the first')
end

---Runs a case under a debugger, in a new terminal window.
---@param root string
---@param language? string `c` or `rust`.
---@param case? string
function M.debug(root, language, case)
  local suspects = latest[root]
  if not case then
    return choose(root, suspects and suspects.case, function(chosen)
      M.debug(root, language, chosen)
    end)
  end
  local cmd = require('ferry.config').get().cmd
  if vim.fn.executable(cmd) == 0 then
    return text.refuse(('cannot run `%s`; see `:checkhealth ferry`'):format(cmd))
  end
  local arguments = { 'debug', case }
  if language == 'c' then
    table.insert(arguments, '--c')
  elseif suspects and suspects.case == case then
    arguments = suspects.debug
  end
  local program = vim.fs.abspath(vim.fn.exepath(cmd))
  vim.cmd('botright new')
  vim.b.ferry_root = root
  vim.fn.jobstart(vim.list_extend({ program }, arguments), { term = true, cwd = root })
  vim.cmd.startinsert()
end

return M
