-- The plugin where there is no migration yet.
local t = dofile(vim.env.FERRY_REPO .. '/tests/nvim/harness.lua')

local folder = vim.fs.abspath('echo')
vim.fn.mkdir(folder .. '/tests', 'p')
vim.fn.writefile({
  '#include <stdio.h>',
  'int main(void) { int c; while ((c = getchar()) != EOF) putchar(c); }',
}, folder .. '/main.c')
vim.fn.writefile({ 'one' }, folder .. '/tests/one.txt')
vim.fn.writefile({ 'two' }, folder .. '/tests/two.txt')

local editor = t.editor(folder)

t.step('outside a project it loads no module, starts no server and maps no key', function()
  local plain = t.editor(folder, true)
  local function traces()
    vim.cmd.edit('main.c')
    vim.wait(0)
    local modules = vim.tbl_filter(function(name)
      return name:find('^ferry')
    end, vim.tbl_keys(package.loaded))
    return {
      modules,
      #vim.lsp.get_clients(),
      #vim.api.nvim_get_keymap(''),
      #vim.api.nvim_get_keymap('!'),
    }
  end
  t.same(editor:call(traces), plain:call(traces))
  plain:quit()
  t.same(editor:eval([[v:lua.require'ferry'.statusline()]]), '')
end)

t.step('mistakes are explained', function()
  editor:type(':Ferry<CR>:Ferry acept<CR>:Ferry diff FL1 go<CR>')
  t.has(editor:said(), 'no ferry.toml here; `:Ferry init`')
  t.has(editor:said(), 'no command `acept`')
  t.has(editor:said(), '`diff` does not take `go`')
end)

t.step('every command has help, and the tags are up to date', function()
  local doc = t.repo .. '/editors/nvim/doc/'
  vim.fn.mkdir('doc')
  vim.uv.fs_copyfile(doc .. 'ferry.txt', 'doc/ferry.txt')
  vim.cmd.helptags('doc')
  t.same(vim.fn.readfile(doc .. 'tags'), vim.fn.readfile('doc/tags'))
  local commands = editor:eval([[getcompletion('Ferry ', 'cmdline')]])
  t.has(table.concat(commands, ' '), '^accept answer ask at beside changes ')
  for _, command in ipairs(commands) do
    editor:type((':help :Ferry-%s<CR>'):format(command))
    t.has(editor:eval('getline(".")'), vim.pesc(('*:Ferry-%s*'):format(command)))
  end
  editor:type(':helpclose<CR>')
end)

t.step(':Ferry init writes ferry.toml, and the ladder says how to start', function()
  editor:type(':Ferry init<CR>')
  t.await('ferry.toml', function()
    return editor:text():find('run = "{bin} < {file}"', 1, true)
  end)
  editor:type(':Ferry<CR>')
  t.has(editor:text('ferry-ladder'), 'Nothing is planned yet')
  editor:type('q')
  t.same(editor:eval('winnr("$")'), 1)
end)

t.step('an error in ferry.toml shows as it is typed, and reaches the quickfix list', function()
  editor:type('ggobiuld = 1<Esc>')
  t.await('a diagnostic', function()
    return editor:eval('luaeval("#vim.diagnostic.get(0)")') > 0
  end)
  editor:type(':Ferry quickfix<CR>')
  t.has(editor:text('qf'), '^ferry.toml|2 error| .*biuld')
  editor:type(':cclose<CR>u')
end)

t.step('with no agent named, :Ferry start offers those that can be used', function()
  local agent, script = t.repo .. '/tests/agents/fake_acp.py', vim.fs.abspath('hang.json')
  vim.fn.writefile({ '[{"acts": [{"sleep": 600}]}]' }, script)
  local files = ('%q, %q'):format(agent, script)
  vim.fn.writefile({
    '[agents.fake]',
    ('command = ["python3", %s]'):format(files),
    ('read = [%s]'):format(files),
    '[agents.gone]',
    'command = ["no-such-agent"]',
  }, folder .. '/ferry.toml', 'a')
  local function start(choice)
    editor:call(function(wanted)
      vim.ui.select = function(choices, _, chosen)
        vim.g.choices = table.concat(choices, ',')
        local index = vim.fn.index(choices, wanted) + 1
        chosen(choices[index], index > 0 and index or nil)
      end
    end, choice)
    editor:type(':Ferry start<CR>')
  end
  local function status()
    return editor:call(function()
      return require('ferry.server').status(require('ferry.place').root())
    end)
  end

  editor:type(':edit! main.c<CR>')
  start('cancel')
  t.has(editor:eval('g:choices'), 'fake,.*none: only make the levels$')
  t.same(editor:eval('g:choices'):find('gone'), nil)
  t.same({ status().running, status().levels }, { false, {} })

  start('none: only make the levels')
  local ended = t.await('the levels', function()
    local project = status()
    return not project.running and project.ending and project
  end)
  t.same({ ended.ending.why, ended.levels[1].state }, { 'reached', 'reduced' })

  start('fake')
  local task = t.await('a task', function()
    return status().task
  end)
  t.same(task.agent, 'fake')
  editor:type(':Ferry stop<CR>')
end)

t.step("the tints follow 'background', unless the user has set them", function()
  local function colour(name)
    return editor:eval(('nvim_get_hl(0, {"name": "%s"}).bg'):format(name))
  end
  editor:type(':set termguicolors background=dark<CR>:highlight FerryRemoved guibg=#123456<CR>')
  t.same(colour('FerryAdded') < 0x800000, true)
  editor:type(':set background=light<CR>')
  t.same({ colour('FerryAdded') > 0x800000, colour('FerryRemoved') }, { true, 0x123456 })
end)

t.step('when the ranks change, the way back stays and the way on is the riskiest unseen', function()
  local ids = editor:call(function()
    local reroute, visited = require('ferry.order').reroute, { a = true, b = true, gone = true }
    local before = reroute(nil, { 'a', 'gone', 'b', 'c', 'd' }, {})
    local after = reroute(before, { 'd', 'b', 'new', 'c', 'a' }, visited)
    visited.c = true
    return { after.ids, reroute(after, { 'd', 'b', 'new', 'c', 'a' }, visited).ids }
  end)
  t.same(ids, { { 'a', 'b', 'd', 'new', 'c' }, { 'a', 'b', 'd', 'new', 'c' } })
end)

t.step(':checkhealth reports the doctor, a wrong setting and a missing program', function()
  editor:type(':checkhealth ferry<CR>')
  t.has(editor:text(), 'OK the language server runs')
  t.has(editor:text(), 'OK sandbox')
  editor:type(
    [[:let g:ferry = {'cmd': 'no-such-ferry', 'widht': 1, 'order': 'size'}<CR>:checkhealth ferry<CR>]]
  )
  t.has(editor:text(), 'no setting `widht`')
  t.has(editor:text(), 'order must be "risk" or "file"')
  t.has(editor:text(), 'cannot run `no%-such%-ferry`')
end)

editor:quit()
