-- Starting, pausing and taking back, on a small program. The agent is a script.
local t = dofile(vim.env.FERRY_REPO .. '/tests/nvim/harness.lua')

local function port(arm)
  return ([[
fn main() {
    let text = std::fs::read_to_string(std::env::args().nth(1).unwrap()).unwrap();
    match text.trim_end().split_once(' ') {%s
        _ => print!("{text}"),
    }
}
]]):format(arm)
end

local SAY = port('')
local COUNT =
  port('\n        Some(("count", rest)) => println!("{}", rest.split_whitespace().count()),')

local function translates(level, ...)
  return {
    stage = 'translate',
    level = level,
    acts = vim.list_extend({ ... }, { { report = 'done' } }),
  }
end

local function path(name)
  return vim.fs.joinpath(t.project, name)
end

local function write(name, text, flags)
  vim.fn.writefile(vim.split(text, '\n'), path(name), flags or 'b')
end

local function read(name)
  return table.concat(vim.fn.readfile(path(name), 'b'), '\n')
end

vim.system({ 'cp', '-rT', t.repo .. '/tests/e2e/words', t.project }):wait()
local agent, script = t.repo .. '/tests/agents/fake_acp.py', vim.fs.abspath('script.json')
vim.fn.writefile({
  vim.json.encode({
    translates(
      'FL0',
      { run = 'until [ -e "$HOME/go" ]; do sleep 0.1; done' },
      { write = { ['src/main.rs'] = SAY, ['NOTES.md'] = 'Nobody asked for these.\n' } }
    ),
    translates('FL1', { write = { ['src/main.rs'] = COUNT } }),
    {
      stage = 'answer',
      acts = { { report = 'done', message = 'Because %s is\nthe whole file.' } },
    },
    { acts = { { report = 'done' } } },
  }),
}, script)
local files = ('%q, %q'):format(agent, script)
write('ferry.toml', '[roles]\ntranslator = "fake"\n[fuzz]\ncount = 0\n[agents.fake]', 'a')
write('ferry.toml', ('command = ["python3", %s]\nread = [%s]'):format(files, files), 'a')

local editor = t.editor(t.project)

local function await_said(pattern)
  t.await('/' .. pattern .. '/ to be said', function()
    return editor:said():find(pattern)
  end)
end

local function await_ending(why)
  t.await('the run to end', function()
    return not t.status().running
  end)
  t.same(t.status().ending.why, why)
end

local function states()
  return vim.tbl_map(function(level)
    return level.state
  end, t.status().levels)
end

t.step(':Ferry start begins a run, and :Ferry pause lets its task finish', function()
  editor:type(':edit src/words.c<CR>:Ferry start FL1<CR>')
  t.await('the translator', function()
    return editor:eval([[v:lua.require'ferry'.statusline()]]):find('FL0 translate')
      and vim.uv.fs_stat(path('.ferry/homes/translator/fake-acp.jsonl'))
  end)
  editor:type(':Ferry start<CR>:Ferry pause<CR>')
  t.has(editor:said(), 'already')
  t.has(editor:said(), 'the run ends after the task in hand')
  t.same(t.status().running, true)
  write('.ferry/homes/translator/go', '')
  await_ending('halted')
  t.same(t.status().task, nil)

  editor:type(':Ferry start FL1<CR>')
  t.await('both proposals', function()
    return states()[2] == 'in-review'
  end)
  editor:type(':Ferry stop<CR>')
  t.same(states(), { 'in-review', 'in-review', 'reduced' })
end)

local function file_and_line()
  return editor:eval([[expand('%:t') .. ':' .. line('.')]])
end

t.step(":Ferry review leaves the person's own diff and terminal alone", function()
  editor:type(':diffsplit ferry.toml<CR>:Ferry review<CR>')
  t.same(editor:eval('[tabpagenr(), &diff]'), { 2, 0 })
  t.same(
    editor:eval([[map(tabpagebuflist(1), 'fnamemodify(bufname(v:val), ":t")')]]),
    { 'ferry.toml', 'words.c' }
  )
  editor:type(':tabclose<CR>:diffoff!<CR>:only<CR>:terminal cat<CR>:Ferry review<CR>')
  t.same(editor:eval([[map(tabpagebuflist(), 'getbufvar(v:val, "&buftype")')]]), { '', 'terminal' })
  editor:type('<C-w>w:bwipeout!<CR>')
end)

local function pending()
  return editor:eval([[v:lua.require'ferry'.status()]]).proposals[1].pending
end

t.step('a review opens on the riskiest hunk, which has its evidence above it', function()
  t.await('the evidence', function()
    return editor:eval([[v:lua.require'ferry'.status()]]).proposals[1].evidence == 'measured'
  end)
  editor:type(':Ferry review<CR>')
  t.same(file_and_line(), 'main.rs:1')
  t.has(editor:drawn('inline'), '^risk #1 · 2 cases · C: main')
  editor:type(':Ferry split<CR>')
  t.has(editor:eval('nvim_eval_statusline(&winbar, {"use_winbar": 1}).str'), 'risk #1 · 2 cases')
  editor:type(':tabclose<CR>:Ferry prev<CR>')
  t.has(editor:drawn('inline'), '^risk #%d+ · folded: .* · :Ferry accept folded')
end)

t.step("in file order, Vim's diff keys and a bar work, and undo returns to its hunk", function()
  editor:type(":let g:ferry = extend(g:ferry, {'order': 'file'})<CR>:Ferry review<CR>")
  t.same(file_and_line(), '.gitignore:1')
  t.await('the keys', function()
    return editor:eval('maparg("do", "n")') ~= ''
  end)
  editor:type(']c')
  t.same(file_and_line(), '.gitignore:1')
  t.has(editor:said(), 'this file has no pending hunk that way')
  editor:type(':Ferry next<CR>')
  t.same(file_and_line(), 'Cargo.lock:1')
  editor:type(':Ferry prev | Ferry split | let g:chained = 1<CR>')
  t.same(editor:eval('[g:chained, &diff]'), { 1, 1 })
  editor:type('do')
  t.same(file_and_line(), 'Cargo.lock:1')
  editor:type(':Ferry undo<CR>')
  t.has(editor:said(), 'undid deciding 1 hunk of FL0, at %.gitignore:1')
  t.same(file_and_line(), '.gitignore:1')
  editor:type(":tabclose<CR>:let g:ferry = {'cmd': g:ferry.cmd}<CR>")
end)

t.step('the folded hunks are accepted in one step, and the cursor stays', function()
  editor:type(':Ferry review<CR>j')
  local before = pending()
  editor:type(':Ferry accept folded<CR>')
  t.same(file_and_line(), 'main.rs:2')
  local after = pending()
  t.same(after < before, true)
  -- With none left, it must not come to mean the whole level.
  editor:type(':Ferry accept folded FL0<CR>')
  t.has(editor:said(), 'FL0 has no folded hunk pending')
  t.same(pending(), after)
  editor:type(':Ferry quickfix<CR>')
  t.has(editor:text('qf'), '^FL0/rust/src/main%.rs|1| %+%d+ %-0  fn main · 2 cases')
  t.same(editor:text('qf'):find('folded'), nil)
  editor:type(':cclose<CR>')
end)

t.step('one chosen decision is undone, by a command or by the code action', function()
  for _, way in ipairs({ 'command', 'action' }) do
    editor:type(':Ferry review<CR>:Ferry accept<CR>')
    local later = editor:eval('expand("%:p")')
    editor:type(':Ferry accept<CR>:edit .ferry/view/FL0/rust/src/main.rs<CR>')
    t.await('the decided hunk', function()
      return (editor:hunk() or {}).kept
    end)
    local before = pending()
    if way == 'command' then
      editor:type(':Ferry undo hunk<CR>')
    else
      editor:act('^Undo the decision on this hunk')
    end
    t.await('the hunk to be pending', function()
      return editor:hunk().kept == nil
    end)
    t.same({ pending(), editor:eval('expand("%:t")') }, { before + 1, 'main.rs' })
    editor:type(':Ferry undo hunk<CR>')
    t.has(editor:said(), 'there is no decided hunk here[^\n]*$')
    editor:type((':edit %s<CR>'):format(vim.fn.fnameescape(later)))
    t.await('the later decision to stand', function()
      return (editor:hunk() or {}).kept
    end)
    editor:type(':Ferry undo file<CR>')
    t.same(pending(), before + 2)
  end
end)

t.step('a status that a later one has overtaken is dropped', function()
  local early = editor:eval([[v:lua.require'ferry'.status()]])
  editor:type(':Ferry review<CR>:Ferry accept<CR>')
  local left = editor:call(function(status)
    require('ferry.state').set_project(status, true)
    return require('ferry').status().proposals[1].pending
  end, early)
  t.same(left, early.proposals[1].pending - 1)
  editor:type(':Ferry undo<CR>')
end)

t.step(":Ferry reach is about the cursor's line", function()
  editor:type(':Ferry review<CR>3G:Ferry reach 0<CR>')
  await_said('src/main%.rs:3[^\n]*tests/say/')
end)

t.step('a question is answered under its line, and takes a reply', function()
  -- A question starts a run, which would otherwise go on to the last level.
  local settings = read('ferry.toml')
  write('ferry.toml', '[run]\nreview = "each"', 'a')
  editor:type(':Ferry review<CR>2G:Ferry ask Why "a | b"?<CR>')
  await_said('FL0 has an answer at src/main%.rs:2')
  t.await('the answer', function()
    return editor:drawn('threads'):find('translator +Because %%s is\n +┃ +the whole file')
  end)
  t.has(editor:drawn('threads'), '^ +┃ you +Why "a | b"%?\n')
  t.same({ editor:marks('threads')[1].line, file_and_line() }, { 2, 'main.rs:2' })
  t.same(editor:hunk().kept, nil)

  editor:type(':Ferry ask<CR>')
  t.has(editor:eval('nvim_win_get_config(0).title[0][0]'), 'Reply at src/main%.rs:2')
  editor:type('iAnd then?<Esc>:wq<CR>')
  t.await('the second answer', function()
    return editor:drawn('threads'):find('you +And then%?\n +┃ translator')
  end)
  editor:type(':Ferry stop<CR>:Ferry summary<CR>')
  t.has(editor:text(), '^# FL0 say.*And then%?')
  write('ferry.toml', settings)
end)

t.step('a comment goes to the line of the cursor, with any bar in it', function()
  local view = path('.ferry/view/FL0/rust/src/main.rs')
  editor:call(function(file)
    vim.cmd.edit(vim.fn.fnameescape(file))
  end, view)
  t.await('the hunk', function()
    return editor:eval([[luaeval('#require("ferry.inline").hunks(0)')]]) > 0
  end)
  -- With no agent that can start, the comment stays where it can be read and taken back.
  local settings = read('ferry.toml')
  write('ferry.toml', (settings:gsub('"python3"', '"no-such-agent"')))
  editor:type('3G:Ferry reject Why "a | b"?<CR>')
  t.has(t.cli('log'), 'src/main%.rs:3: Why "a | b"%?')
  t.has(editor:said(), 'no run could start.*no%-such%-agent')
  editor:type(':Ferry<CR>')
  t.has(editor:text('ferry-ladder'), 'no%s+run%s+could%s+start')
  write('ferry.toml', settings)
  editor:type('u')
  t.same(editor:text('ferry-ladder'):find('no%s+run%s+could'), nil)
  t.same(states(), { 'in-review', 'in-review', 'reduced' })
end)

t.step('a restored session has a live ladder', function()
  editor:call(function(file)
    vim.cmd.mksession(file)
  end, vim.fs.abspath('session.vim'))
  editor:type('q')
  local restored = t.editor(t.project)
  restored:call(function(file)
    vim.cmd.source(file)
  end, vim.fs.abspath('session.vim'))
  t.await('the ladder', function()
    return restored:text('ferry-ladder'):find('◆ FL0')
  end)
  t.same(restored:eval('winnr("$")'), 2)
  restored:quit()
end)

t.step(':Ferry drop leaves a hunk out', function()
  editor:type(':Ferry review<CR>')
  t.await('the notes', function()
    editor:type(':Ferry next<CR>')
    return editor:eval('expand("%:t")') == 'NOTES.md'
  end)
  editor:type(':Ferry drop<CR>:Ferry accept level<CR>')
  t.has(editor:said(), 'FL0 is in rust/ with your changes')
  t.same({ read('rust/src/main.rs'), vim.fn.filereadable(path('rust/NOTES.md')) }, { SAY, 0 })
  t.await('FL1 to be ready', function()
    local next = editor:eval([[v:lua.require'ferry'.status()]]).proposals[1]
    return next and next.level == 'FL1' and next.ready
  end)
  editor:type(':Ferry accept FL1<CR>')
  t.same(read('rust/src/main.rs'), COUNT)
end)

t.step(':Ferry check says what passes, and lists what fails', function()
  editor:type(':Ferry check<CR>')
  await_said('4 of 4 cases pass')
  write('rust/src/main.rs', SAY)
  editor:type(':Ferry check FL1<CR>')
  await_said('2 of 4 cases pass')
  t.await('the failures', function()
    editor:type(':Ferry quickfix<CR>')
    return editor:text('qf'):find('tests/count/three.txt|1 error|', 1, true)
  end)
  editor:type(':cclose<CR>')
end)

t.step(':Ferry suspects lists the functions behind a failure, and takes no focus', function()
  t.same(editor:eval([[getcompletion('Ferry suspects tests/count/t', 'cmdline')]]), {
    'tests/count/three.txt',
  })
  editor:type(':edit tests/count/three.txt<CR>:Ferry suspects<CR>')
  await_said('suspects? in the quickfix list')
  t.has(editor:text('qf'), '^rust/src/main%.rs|1| 1%. main .*\nsrc/words%.c|22| 1%. its C')
  t.same(file_and_line(), 'three.txt:1')
  editor:type(':cclose<CR>')
end)

t.step(':Ferry debug runs a case in a terminal, and no shell reads its name', function()
  -- This stands in for the program, since the debugger has tests of its own.
  local echo = vim.fs.abspath('echo-arguments')
  vim.fn.writefile({ '#!/bin/sh', [[printf '<%s>' "$@"]] }, echo)
  vim.fn.setfperm(echo, 'rwx------')
  local function arguments(typed)
    editor:call(function(program, words)
      local settings = vim.g.ferry
      vim.g.ferry = { cmd = program }
      vim.cmd('Ferry debug ' .. words)
      vim.g.ferry = settings
    end, echo, typed)
    t.same(editor:eval('&buftype'), 'terminal')
    local shown = t.await('the terminal', function()
      return editor:text():match('^<.*>')
    end)
    editor:call(function()
      vim.cmd('stopinsert | bwipeout!')
    end)
    return shown
  end
  t.has(arguments('tests/count/three.txt'), '^<debug><tests/count/three%.txt><%-%-rust><rust>')
  t.same(arguments('c a b; $(exit) | "c"'), '<debug><a b; $(exit) | "c"><--c>')
  write('rust/src/main.rs', COUNT)
end)

t.step(':Ferry report gives the page to the browser', function()
  editor:call(function()
    vim.ui.open = function(page)
      vim.g.page = page
      return {}
    end
  end)
  editor:type(':Ferry report<CR>')
  t.same(editor:eval('g:page'), path('.ferry/view/report.html'))
  t.has(read('.ferry/view/report.html'), '<html.*flip')
end)

t.step(':Ferry rollback takes a level out of the open file, and undo brings it back', function()
  editor:type(':edit rust/src/main.rs<CR>:Ferry rollback<CR>')
  t.has(editor:said(), 'name a level')
  editor:type(':Ferry rollback FL0<CR>')
  t.same(states(), { 'accepted', 'reduced', 'reduced' })
  t.await('the buffer to follow', function()
    return editor:text() .. '\n' == SAY
  end)
  editor:type(':Ferry undo<CR>')
  t.await('the buffer to follow', function()
    return editor:text() .. '\n' == COUNT
  end)
end)

t.step('a buffer whose file a decision has removed is mentioned', function()
  t.cli('rollback', 'FL0', '--redo')
  await_said('rust/src/main%.rs has been removed')
  editor:type(':Ferry undo<CR>')
  t.same(read('rust/src/main.rs'), COUNT)
end)

t.step(':Ferry refine proposes safer Rust, which is reviewed like a level', function()
  local arm = '\n        Some(("flip", rest)) => println!("{}", flip(rest)),'
  local flip =
    '\nfn flip(text: &str) -> String {\n    let text = unsafe { text };\n    text.chars().rev().collect()\n}\n'
  write('rust/src/main.rs', COUNT:gsub('\n        _ =>', arm .. '%0') .. flip)
  editor:type(':edit<CR>:Ferry refine<CR>')
  await_said('the run failed: before any change')
  await_ending('failed')
  editor:type(':Ferry<CR>')
  t.has(editor:text('ferry-ladder'), 'only a crate that passes')
  editor:type('q')

  write('rust/Cargo.toml', (read('rust/Cargo.toml'):gsub('unsafe_code = "forbid"', '')))
  editor:type(':Ferry refine<CR>')
  t.await('the proposal', function()
    return editor:eval([[v:lua.require'ferry'.statusline()]]):find('1 to review')
  end)
  await_ending('waiting')
  editor:type(':Ferry review<CR>')
  t.has(editor:eval('expand("%:p")'), 'view/refine/rust/')
  editor:type(':Ferry accept level<CR>')
  t.has(read('rust/src/main.rs'), '"flip"')
  t.same(read('rust/src/main.rs'):find('unsafe {'), nil)
  t.same(states(), { 'accepted', 'accepted', 'reduced' })
end)

editor:quit()
