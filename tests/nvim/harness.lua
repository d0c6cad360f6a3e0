-- Editors in child processes, which the tests type into and read as a person would.
local M = { ferry = vim.env.FERRY, repo = vim.env.FERRY_REPO, project = vim.env.FERRY_PROJECT }

local PATIENCE_MS = (tonumber(vim.env.PATIENCE) or 400) * 1000

local Editor = {}
Editor.__index = Editor

local editors = {}

---Starts Neovim in `cwd`, with the repository as a plugin manager would add it unless `plain`.
function M.editor(cwd, plain)
  local argv = { vim.v.progpath, '--clean', '--embed', '--headless', '-n' }
  local setup = {
    'set columns=160 lines=50',
    'lua _G.said = {}; vim.notify = function(message) table.insert(_G.said, message) end',
    not plain
        and 'lua vim.opt.rtp:prepend(vim.env.FERRY_REPO); vim.g.ferry = { cmd = vim.env.FERRY }'
      or nil,
  }
  for _, command in ipairs(setup) do
    vim.list_extend(argv, { '--cmd', command })
  end
  local editor = setmetatable({ job = vim.fn.jobstart(argv, { rpc = true, cwd = cwd }) }, Editor)
  editors[editor] = true
  return editor
end

---Calls a function in the editor. It cannot see the test's locals.
function Editor:call(action, ...)
  local code = 'return loadstring((...))(select(2, ...))'
  local result = vim.rpcrequest(self.job, 'nvim_exec_lua', code, { string.dump(action), ... })
  if result ~= vim.NIL then
    return result
  end
end

function Editor:eval(expression)
  return vim.rpcrequest(self.job, 'nvim_eval', expression)
end

---Types keys, and returns when they have been acted on.
function Editor:type(keys)
  self:call(function(typed)
    vim.api.nvim_feedkeys(vim.keycode(typed), 'tx', false)
  end, keys)
  M.same(self:eval('v:errmsg'), '')
end

---The text of the first window with this filetype, or of the current one.
function Editor:text(filetype)
  return self:call(function(wanted)
    for _, win in ipairs(wanted ~= '' and vim.api.nvim_list_wins() or { 0 }) do
      local buf = vim.api.nvim_win_get_buf(win)
      if wanted == '' or vim.bo[buf].filetype == wanted then
        return table.concat(vim.api.nvim_buf_get_lines(buf, 0, -1, true), '\n')
      end
    end
    return ''
  end, filetype or '')
end

---The marks of one of the plugin's namespaces, in the window with this filetype or the current one.
---Each has its `line` from 1, its `words` and the extmark's details.
function Editor:marks(namespace, filetype)
  return self:call(function(name, wanted)
    local win = vim.iter(vim.api.nvim_list_wins()):find(function(it)
      return vim.bo[vim.api.nvim_win_get_buf(it)].filetype == wanted
    end)
    local buf, id = win and vim.api.nvim_win_get_buf(win) or 0, vim.api.nvim_create_namespace(name)
    return vim.tbl_map(function(mark)
      local rows = vim.tbl_map(function(row)
        return table.concat(vim.tbl_map(function(chunk)
          return chunk[1]
        end, row))
      end, mark[4].virt_lines or {})
      return vim.tbl_extend(
        'keep',
        { line = mark[2] + 1, words = table.concat(rows, '\n') },
        mark[4]
      )
    end, vim.api.nvim_buf_get_extmarks(buf, id, 0, -1, { details = true }))
  end, 'ferry.' .. namespace, filetype or 'none')
end

---The virtual lines that one of the plugin's namespaces has in the current window.
function Editor:drawn(namespace)
  return vim.iter(self:marks(namespace)):fold('', function(all, mark)
    return mark.words == '' and all or all .. mark.words .. '\n'
  end)
end

---The hunk that the cursor is on, as it is drawn.
function Editor:hunk()
  return self:call(function()
    return require('ferry.inline').at_cursor()[1]
  end)
end

---Runs the code action at the cursor whose title matches.
function Editor:act(pattern)
  self:call(function(wanted)
    vim.lsp.buf.code_action({
      apply = true,
      filter = function(action)
        return action.title:find(wanted) ~= nil
      end,
    })
  end, pattern)
end

---All of Ferry's messages so far.
function Editor:said()
  return table.concat(self:eval('luaeval("_G.said")'), '\n')
end

function Editor:quit()
  editors[self] = nil
  vim.rpcnotify(self.job, 'nvim_command', 'qall!')
  M.same(vim.fn.jobwait({ self.job }, PATIENCE_MS), { 0 })
end

---Runs `ferry` in the project, and returns its output and exit status.
function M.cli(...)
  local ended = vim.system({ M.ferry, '-C', M.project, ... }, { text = true }):wait()
  return ended.stdout, ended.code
end

function M.status()
  return vim.json.decode(M.cli('status', '--json'), { luanil = { object = true } })
end

---Waits until `condition` gives something, and returns that.
function M.await(what, condition)
  local deadline = vim.uv.now() + PATIENCE_MS
  while vim.uv.now() < deadline do
    local result = condition()
    if result then
      return result
    end
    vim.wait(200)
  end
  error('gave up waiting for ' .. what, 2)
end

function M.same(actual, expected)
  if not vim.deep_equal(actual, expected) then
    error(('expected %s, got %s'):format(vim.inspect(expected), vim.inspect(actual)), 2)
  end
end

function M.has(text, pattern)
  if not text:find(pattern) then
    error(('expected /%s/ in:\n%s'):format(pattern, text), 2)
  end
end

---Each step builds on those before it, so the first failure ends the suite.
function M.step(name, body)
  local ok, problem = xpcall(body, debug.traceback)
  io.write(('%s %s\n'):format(ok and 'ok  ' or 'FAIL', name))
  io.flush()
  if not ok then
    io.write(problem, '\n', (M.cli('status')))
    for editor in pairs(editors) do
      io.write('An editor said:\n', select(2, pcall(editor.said, editor)), '\n')
    end
    vim.cmd('cquit')
  end
end

return M
