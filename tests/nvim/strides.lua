-- Three levels in one task, read and decided one by one. The agent is a script.
local t = dofile(vim.env.FERRY_REPO .. '/tests/nvim/harness.lua')

-- The highest level's function comes first, so the file's order is not the levels'.
local PORT = [[
fn flip(text: &str) -> String {
    text.chars().rev().collect()
}

fn count(text: &str) -> usize {
    text.split_whitespace().count()
}

fn main() {
    let text = std::fs::read_to_string(std::env::args().nth(1).unwrap()).unwrap();
    match text.trim_end().split_once(' ') {
        Some(("count", rest)) => println!("{}", count(rest)),
        Some(("flip", rest)) => println!("{}", flip(rest)),
        _ => print!("{text}"),
    }
}
]]

vim.system({ 'cp', '-rT', t.repo .. '/tests/e2e/words', t.project }):wait()
local agent, script = t.repo .. '/tests/agents/fake_acp.py', vim.fs.abspath('stride.json')
local acts = {
  { run = 'until [ -e "$HOME/go" ]; do sleep 0.1; done' },
  { write = { ['src/main.rs'] = PORT } },
  { report = 'done' },
}
vim.fn.writefile({ vim.json.encode({ { acts = acts } }) }, script)
local files = ('%q, %q'):format(agent, script)
local settings = ([[
[run]
stride = 3
[roles]
translator = "fake"
[fuzz]
count = 0
[agents.fake]
command = ["python3", %s]
read = [%s]
]]):format(files, files)
vim.fn.writefile(vim.split(settings, '\n'), t.project .. '/ferry.toml', 'a')

local editor = t.editor(t.project)

local function await_ladder(pattern)
  t.await('/' .. pattern .. '/ in the ladder', function()
    return editor:text('ferry-ladder'):find(pattern)
  end)
end

---Types keys on a level's row.
local function on_row(name, keys)
  editor:call(function(wanted)
    vim.cmd('wincmd b')
    assert(vim.fn.search('[┌│└] ' .. wanted, 'w') > 0, 'the ladder has no such row')
  end, name)
  editor:type(keys)
end

local function hunk()
  local here = editor:hunk()
  return here.group .. ' ' .. here.item
end

t.step('the ladder joins the rows of a stride, and all of them are translated', function()
  editor:type(':edit src/words.c<CR>:Ferry start<CR>:Ferry<CR>')
  await_ladder(
    '● FL0 ┌ say +translate.*● FL1 │ count +translate.*● FL2 └ flip +translate'
  )
  t.has(editor:text('ferry-ladder'), 'ahead: %$[%d.]+ to %$[%d.]+ · %d')
  t.await('the translator', function()
    return vim.uv.fs_stat(t.project .. '/.ferry/homes/translator/fake-acp.jsonl')
  end)
  vim.fn.writefile({}, t.project .. '/.ferry/homes/translator/go')
  await_ladder('◆ FL1 │ count +with FL2')
  t.await('the evidence', function()
    return editor:eval([[v:lua.require'ferry'.status()]]).proposals[1].evidence == 'measured'
  end)
  editor:type(':Ferry stop<CR>')
end)

t.step("a row opens its level's first hunk, and the review goes level by level", function()
  on_row('count', '<CR>')
  t.same(hunk(), 'FL1 fn count')
  t.has(editor:drawn('inline'), 'FL1 · risk #%d')
  editor:type(':Ferry next<CR>')
  t.same(hunk(), 'FL2 fn flip')
  editor:type(':Ferry prev<CR>:Ferry prev<CR>')
  t.same(editor:hunk().group, 'FL0')
  editor:type(':Ferry quickfix FL1<CR>')
  t.has(editor:text('qf'), '^[^\n]*FL1 · fn count[^\n]*$')
  editor:type(':cclose<CR>')
end)

t.step("a level is decided with the hash of the stride's proposal", function()
  editor:call(function()
    local server = require('ferry.server')
    local execute = server.execute
    server.execute = function(root, command, argument)
      if command == 'accept' or command == 'reject' then
        vim.g.sent = { command, argument.level, argument.proposal }
      end
      return execute(root, command, argument)
    end
  end)
  local hash = t.status().levels[3].proposal
  editor:type(':Ferry review<CR>')
  t.same(hunk(), 'FL0 fn main')
  editor:type(':Ferry accept level<CR>')
  t.same(editor:eval('g:sent'), { 'accept', 'FL0', hash })
  t.same(hunk(), 'FL1 fn count')
  on_row('count', 'a')
  t.same(editor:eval('g:sent'), { 'accept', 'FL1', hash })
  await_ladder('FL2 └ flip +1 hunk ')

  -- With no agent that can start, the stride stays as the comment leaves it.
  local path = t.project .. '/ferry.toml'
  local lines = vim.fn.readfile(path)
  local broken = table.concat(lines, '\n'):gsub('"python3"', '"absent"')
  vim.fn.writefile(vim.split(broken, '\n'), path)
  on_row('count', 'rMind tabs.<Esc>:wq<CR>')
  t.same(editor:eval('g:sent'), { 'reject', 'FL1', hash })
  t.has(t.cli('log'), 'About FL1 %(count%): Mind tabs%.')
  vim.fn.writefile(lines, path)
end)

t.step(':Ferry rollback on a row cuts the stride there', function()
  on_row('count', ':Ferry rollback<CR>')
  await_ladder('FL0 ┌ say.*FL1 └ count.*○ FL2   flip')
end)

editor:quit()
