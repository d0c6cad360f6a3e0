-- The interactive demo, which replays a recorded run, from its start to passing Rust.
local t = dofile(vim.env.FERRY_REPO .. '/tests/nvim/harness.lua')

-- What the recording's reviewer objected to.
local REJECTED = { level = 'FL6', text = 'fn str(' }
local COMMENT = 'A function called str reads like the type. Name it stringify.'

local function level(id)
  return vim.iter(t.status().levels):find(function(it)
    return it.id == id
  end)
end

local function read(path)
  return table.concat(vim.fn.readfile(vim.fs.joinpath(t.project, path)), '\n')
end

---Every prompt that an agent was given, which the journal keeps among its texts.
local function prompts()
  local query = 'import sqlite3, sys; '
    .. '[print(text) for text, in sqlite3.connect(sys.argv[1]).execute("SELECT text FROM texts")]'
  return vim.system({ 'python3', '-c', query, t.project .. '/.ferry/journal.db' }):wait().stdout
end

local function position(editor)
  return editor:eval([[fnamemodify(bufname(), ':p') .. ':' .. line('.')]])
end

local function walk_to(editor, wanted)
  for _ = 1, 200 do
    local hunk = editor:hunk()
    if wanted(hunk) then
      return hunk
    end
    editor:type(':Ferry next<CR>')
  end
  error('no such hunk')
end

local function await_ladder(editor, pattern)
  t.await('/' .. pattern .. '/ in the ladder', function()
    return editor:text('ferry-ladder'):find(pattern)
  end)
end

local function start_demo()
  return vim.system({ t.ferry, 'demo', t.project, '--interactive' })
end

-- Generated cases and timing are most of the demo's time, and no editor has a part in them. So the
-- demo is stopped as soon as it is unpacked, and resumed without them.
local demo = start_demo()
t.await('the demo', function()
  return vim.uv.fs_stat(t.project .. '/.ferry/journal.db')
end)
demo:kill('sigkill')
demo:wait()
local settings = read('ferry.toml'):gsub('%[%[bench%]%].-\n\n', '')
settings = settings .. '\n[fuzz]\ncount = 0\n[speed]\nwarn = 1000.0\ntime = "1ms"'
vim.fn.writefile(vim.split(settings, '\n'), t.project .. '/ferry.toml')
demo = start_demo()

local editor = t.editor(t.project)

t.step('the ladder follows the run', function()
  editor:type(':edit src/eval.c<CR>:Ferry<CR>')
  await_ladder(editor, '◆ FL0 +print +%d+ hunks')
  await_ladder(editor, 'Activity')
  t.has(editor:eval([[v:lua.require'ferry'.statusline()]]), '^Ferry 0/9 .*%d to review')
  t.same(editor:eval([[getcompletion('Ferry diff c FL', 'cmdline')]])[3], 'FL2')
end)

t.step('a reduction diff opens, unified and side by side', function()
  editor:type('/FL2<CR>c')
  t.has(position(editor), 'view/FL2/c%.diff:')
  t.has(editor:text(), '\n%+[^\n]*[Vv]ariable')
  t.await("the diff's lenses", function()
    return editor:call(function()
      return vim.iter(vim.lsp.codelens.get({ bufnr = 0 })):any(function(it)
        return it.lens.command.title:find('^FL2 variables') ~= nil
      end)
    end)
  end)
  editor:type(':Ferry split<CR>')
  t.same(editor:eval([[map([1, 2], "getwinvar(v:val, '&diff')")]]), { 1, 1 })
  t.has(position(editor), 'view/FL2/c/')
  local before = position(editor)
  editor:type(':Ferry next<CR>')
  t.same(position(editor) == before, false)
  editor:type(':tabclose<CR>')
end)

t.step('the editor restarts while the run goes on', function()
  t.same(t.status().running, true)
  editor:quit()
  editor = t.editor(t.project)
  editor:type(':edit src/eval.c<CR>:Ferry<CR><C-w>p')
  await_ladder(editor, '◆ FL0')
end)

local plain = t.editor(t.project, true)

local function open_plainly(path)
  vim.cmd.edit(path)
  vim.lsp.start({ name = 'ferry', cmd = { vim.env.FERRY, 'lsp' }, root_dir = vim.fn.getcwd() })
  vim.lsp.codelens.enable()
end

t.step("with no plugin, a C function's level is a code lens", function()
  plain:call(open_plainly, 'src/eval.c')
  t.await('a lens', function()
    return plain:call(function()
      return vim.iter(vim.lsp.codelens.get({ bufnr = 0 })):any(function(it)
        local line = vim.fn.getline(it.lens.range.start.line + 1)
        return it.lens.command.title:find('^FL4 functions') and line:find('call[%w_]*%(')
      end)
    end)
  end)
end)

t.step("with no plugin, a proposal's diagnostic is accepted through its code action", function()
  plain:call(open_plainly, 'ferry.plan.toml')
  t.await('the diagnostic', function()
    return plain:call(function()
      local found = vim.iter(vim.diagnostic.get(0)):find(function(it)
        return it.code == 'proposal' and it.user_data.lsp.data.level == 'FL0'
      end)
      return found and vim.fn.cursor(found.lnum + 1, found.col + 1)
    end)
  end)
  plain:call(function()
    vim.lsp.buf.code_action({
      apply = true,
      filter = function(action)
        return action.title:find('^Accept') ~= nil
      end,
    })
  end)
  await_ladder(editor, '✓ FL0')
  t.has(read('rust/src/main.rs'), 'fn main')
  plain:quit()
end)

t.step('an escalation takes no focus, and is answered in a buffer', function()
  local before = { position(editor), editor:eval('winnr("$")') }
  await_ladder(editor, '%? FL8')
  t.same({ position(editor), editor:eval('winnr("$")') }, before)
  t.has(editor:said(), 'FL8 waits for `:Ferry answer`')
  t.same(demo:wait().code, 3)

  editor:type(':Ferry answer<CR>')
  t.has(editor:text(), 'a  accept +Recommended%. Waives 3 cases')
  t.has(editor:text(), 'What happened')
  editor:type('a')
  t.same(t.status().escalations, {})
  t.same(position(editor), before[1])
  await_ladder(editor, '◆ FL8')
end)

local function await_evidence(id)
  t.await('the evidence', function()
    local next = editor:eval([[v:lua.require'ferry'.status()]]).proposals[1]
    return next.level == id and next.evidence == 'measured'
  end)
end

t.step('next goes by risk, and ]c by line', function()
  await_evidence('FL1')
  editor:type(':Ferry review<CR>')
  for rank = 1, 5 do
    t.same(editor:hunk().rank, rank)
    t.has(editor:drawn('inline'), ('risk #%d · '):format(rank))
    editor:type(':Ferry next<CR>')
  end
  editor:type(':edit .ferry/view/FL1/rust/src/value.rs<CR>')
  local hunks = t.await('the hunks', function()
    local all = editor:eval([[v:lua.require'ferry.inline'.hunks(0)]])
    return #all > 0 and all
  end)
  editor:type(('%dG]c]c[c'):format(hunks[1].range.start.line + 1))
  t.same(editor:hunk().id, hunks[2].id)
end)

t.step('a line that no case runs has a sign', function()
  editor:type('gg/Self::Bool(_) => "bool"<CR>')
  local line = editor:eval('line(".")')
  t.await('the sign', function()
    return vim.iter(editor:marks('margin')):any(function(mark)
      return mark.sign_text == '! ' and mark.line <= line and line <= mark.end_row + 1
    end)
  end)
end)

t.step('the counterpart follows the cursor in a window of its own, both ways', function()
  local function await_beside(pattern)
    t.await('/' .. pattern .. '/ to be highlighted', function()
      local mark = editor:marks('beside', 'ferry-beside')[1]
      local lines = vim.split(editor:text('ferry-beside'), '\n')
      return mark and mark.hl_group == 'FerryCounterpart' and lines[mark.line]:find(pattern)
    end)
  end
  local function move(keys)
    -- Neovim fires this by itself only for keys that really are typed.
    editor:type(keys .. ':doautocmd CursorMoved<CR>')
  end
  local window, windows = editor:eval('win_getid()'), editor:eval('winnr("$")')
  editor:type('gg/pub fn type_name<CR>:Ferry beside<CR>')
  await_beside('^const char %*type_name%(')
  move('/fn mismatch<CR>')
  await_beside(' require%(')
  move('gg')
  t.await('the C to be dimmed', function()
    return editor:marks('beside', 'ferry-beside')[1].hl_group == 'FerryFaint'
  end)
  move(':edit rust/src/value.rs<CR>/fn type_name<CR>')
  await_beside('type_name%(Type')
  move(':edit src/value.c<CR>/^const char .type_name<CR>')
  await_beside('pub fn type_name')
  t.same(editor:eval('[win_getid(), winnr("$")]'), { window, windows + 1 })
  editor:type(':Ferry<CR>:Ferry<CR>q')
  t.same(editor:eval('win_getid()'), window)
  editor:type(':Ferry<CR><C-w>p')
  editor:type(':Ferry beside<CR>')
  t.same(editor:eval('[win_getid(), winnr("$")]'), { window, windows })
end)

t.step('hunks show inline, in a proposal and in rust/', function()
  editor:type(':Ferry review<CR>')
  local first = position(editor)
  editor:type(':Ferry prev<CR>:Ferry next<CR>')
  t.same(position(editor), first)

  local hunk = walk_to(editor, function(it)
    return it.removed:find('%a') and it.added:find('%a')
  end)
  t.same(hunk.level, 'FL1')
  t.has(editor:drawn('inline'), vim.pesc(hunk.removed:match('%S[^\n]*')))
  editor:type(':Ferry split<CR>')
  t.await('side by side to have no virtual lines', function()
    return editor:drawn('inline') == ''
  end)
  editor:type((':tabclose<CR>:edit rust/%s<CR>'):format(hunk.path))
  t.await('virtual lines in rust/', function()
    return editor:drawn('inline'):find(hunk.added:match('%S[^\n]*'), 1, true)
  end)
end)

t.step(
  'hunks that meet at one line of rust/ keep their order, and are not decided blindly',
  function()
    editor:type(':edit rust/src/value.rs<CR>')
    local mark = t.await('the new members', function()
      return vim.iter(editor:marks('inline')):find(function(it)
        return it.words:find('fn mismatch.*fn as_number.*fn as_string')
      end)
    end)
    local before = editor:eval([[v:lua.require'ferry'.status()]]).proposals[1].pending
    editor:type(mark.line .. 'G:Ferry accept<CR>')
    t.has(editor:said(), 'several hunks meet at that line')
    t.has(position(editor), 'view/FL1/rust/src/value%.rs:')
    t.same(editor:eval([[v:lua.require'ferry'.status()]]).proposals[1].pending, before)
    editor:type(':edit rust/src/value.rs<CR>')
  end
)

t.step('unsaved edits stop a decision, and are kept', function()
  editor:type('gg0i// mine<Esc>:Ferry accept FL1<CR>')
  t.has(editor:said(), 'unsaved')
  t.has(editor:text(), '^// mine')
  t.same(level('FL1').state, 'in-review')
  editor:type(':edit!<CR>')
end)

t.step('a hunk is accepted and undone, then each file, and the level lands', function()
  local function listed()
    editor:type(':Ferry quickfix<CR>:cclose<CR>')
    return editor:eval([[len(filter(getqflist(), 'v:val.text =~ "^+"'))]])
  end
  local pending = listed()
  editor:type(':Ferry review<CR>')
  local first = editor:hunk().id
  editor:type(':Ferry accept<CR>')
  t.same(editor:hunk().id == first, false)
  t.same(listed(), pending - 1)
  editor:type(':Ferry undo<CR>')
  t.same(listed(), pending)

  editor:type(':Ferry review<CR>')
  for _ = 1, pending do
    if editor:hunk().level == 'FL1' then
      editor:type(':Ferry accept file<CR>')
    end
  end
  t.same(level('FL1').state, 'accepted')
  t.same(editor:hunk().level, 'FL2')
end)

t.step('a hunk is rejected with a comment, which reaches the agent', function()
  for _ = 2, 5 do
    editor:type(':Ferry accept level<CR>')
  end
  local hunk = walk_to(editor, function(it)
    return it.added:find(REJECTED.text, 1, true)
  end)
  t.same(hunk.level, REJECTED.level)
  editor:type(':Ferry reject<CR><Esc>:w<CR>')
  t.same(editor:eval('&filetype'), 'ferry-comment')
  editor:type('i' .. COMMENT .. '<Esc>:wq<CR>')
  t.await('the comment window to close', function()
    return editor:eval('&filetype') == 'rust'
  end)
  t.same(editor:eval('winnr("$")'), 2)
  t.await("the translator's answer, in the open file", function()
    return editor:text():find('fn stringify(', 1, true)
  end)
  t.await('the comment to be shown with its answer', function()
    editor:type(':Ferry quickfix<CR>')
    local listed = editor:text('qf')
    editor:type(':cclose<CR>')
    return listed:find('person: ' .. COMMENT, 1, true) and listed:find('ferry: The translator')
  end)
  t.has(prompts(), 'From the person[^\n]*src/builtins%.rs:%d+`: ' .. vim.pesc(COMMENT))
end)

t.step('after the rework, what has changed since the review shows alone', function()
  t.await('the changed hunk to say so', function()
    return editor:drawn('inline'):find('changed since your review')
  end)
  editor:type(':Ferry changes<CR>')
  t.has(position(editor), 'view/FL6/since%-review%.diff:')
  t.has(editor:text(), '\n%-[^\n]*fn str%(.*\n%+[^\n]*fn stringify%(')
  editor:type(':Ferry changes split<CR><C-w>h')
  t.has(position(editor), 'view/FL6/reviewed/src/builtins%.rs:')
  editor:type(':tabclose<CR>')
end)

t.step('after another restart the rest is accepted, and the Rust passes', function()
  editor:quit()
  editor = t.editor(t.project)
  editor:type(':Ferry<CR>')
  for _, id in ipairs({ 'FL6', 'FL7', 'FL8' }) do
    t.await(id .. ' to be ready', function()
      return editor:call(function(wanted)
        local next = require('ferry').status().proposals[1]
        return next and next.level == wanted and next.ready
      end, id)
    end)
    editor:type(('gg/ %s <CR>a'):format(id))
    await_ladder(editor, '✓ ' .. id)
  end
  await_ladder(editor, '✓ done, with %d+ omissions')
  t.has(read('rust/src/builtins.rs'), 'fn stringify%(')
  local output, code = t.cli('check', '--json')
  local verdict = vim.json.decode(output)
  t.same({ code, verdict.failed, verdict.passed > 0 }, { 0, 0, true })
end)

local function statusline()
  return editor:eval([[v:lua.require'ferry'.statusline()]])
end

t.step('"done" counts the omissions, and the ladder opens each to its details', function()
  local omissions = t.status().omissions
  local done = ('done, with %d omissions'):format(#omissions)
  t.same(statusline(), 'Ferry ✓ ' .. done)
  t.has(editor:said(), done)
  t.has(editor:text('ferry-ladder'), '▸ waived +3 cases that need not pass')
  t.has(editor:text('ferry-ladder'), 'not measured +new generated cases')

  local case = omissions[1].details[1]
  editor:type('gg/need not pass<CR><CR>')
  t.has(editor:text('ferry-ladder'), '▾ waived[^\n]*\n +· ' .. vim.pesc(case))
  editor:type('j<CR>')
  t.has(editor:eval('getline(".")'), '▸ waived')
  t.same(editor:text('ferry-ladder'):find('· ' .. case, 1, true), nil)
end)

t.step('a finished port that changes is outdated, and the ladder says why', function()
  local main = t.project .. '/rust/src/main.rs'
  local before = vim.fn.readfile(main, 'b')
  t.await('the run to end', function()
    return not t.status().running
  end)
  vim.fn.writefile({ '// An afterthought.' }, main, 'a')
  await_ladder(editor, '! outdated')
  local reason = vim.pesc(t.status().outdated)
  t.has(editor:text('ferry-ladder'), 'No longer done: ' .. reason)
  t.has(editor:said(), 'no longer done: ' .. reason)
  t.has(statusline(), '^Ferry 9/9 · outdated')
  vim.fn.writefile(before, main, 'b')
  await_ladder(editor, '✓ done, with')
end)

t.step('what a program wrote stays text in the ladder and out of the statusline', function()
  local hostile = 'a\27[31m%{execute("let g:ran = 1")}.c'
  local shown = editor:call(function(words)
    local project = vim.deepcopy(require('ferry').status())
    project.done = false
    project.outdated = words .. ' has changed'
    project.omissions = { { kind = 'left-out', summary = 'one\ntwo ' .. words, details = {} } }
    require('ferry.state').set_project(project)
    return { ladder = vim.fn.getline(1, '$'), statusline = require('ferry').statusline() }
  end, hostile)
  local ladder = table.concat(shown.ladder, '\n')
  t.has(ladder, 'left out +one\n +two a %[31m%%{execute')
  t.same(ladder:find('\27'), nil)
  t.same(shown.statusline:find('%%'), nil)
end)

editor:quit()
