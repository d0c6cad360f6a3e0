-- What a level changes, side by side in a tab of its own.
local place = require('ferry.place')
local server = require('ferry.server')
local text = require('ferry.text')

local M = {}

---@class ferry.Split
---@field files ferry.Pair[]
---@field index integer The file that shows.
---@field left integer
---@field right integer

---The current tab's, unless the person has closed one of its windows.
---@return ferry.Split?
local function current()
  local split = vim.t.ferry_split
  local valid = vim.api.nvim_win_is_valid
  return split and valid(split.left) and valid(split.right) and split or nil
end

---@param split ferry.Split
---@param pair ferry.Pair
local function show(split, pair)
  vim.cmd.diffoff({ bang = true })
  for _, side in ipairs({ { split.left, pair.base }, { split.right, pair.result } }) do
    vim.api.nvim_set_current_win(side[1])
    place.edit(side[2])
    vim.cmd.diffthis()
    require('ferry.inline').refresh(vim.api.nvim_get_current_buf())
    local own = side[1] == split.left and 'FerryRemoved' or 'FerryAdded'
    vim.wo[0][0].winhighlight = ('DiffAdd:@,DiffChange:@,DiffText:@Text,DiffDelete:FerryFaint'):gsub(
      '@',
      own
    )
    vim.wo[0][0].foldcolumn = '0'
    vim.opt_local.fillchars:append({ diff = '╱' })
    -- Both sides need a bar, or their lines would not be level.
    vim.wo[0][0].winbar = vim.wo.winbar ~= '' and vim.wo.winbar or ' '
  end
  vim.api.nvim_set_current_win(pair.change == 'removed' and split.left or split.right)
end

---@param split ferry.Split
---@param index integer
local function show_first_change(split, index)
  split.index = index
  vim.t.ferry_split = split
  show(split, split.files[index])
  vim.cmd('silent! normal! gg]c[czz')
end

---@param root string
---@param level string
---@param command string The server's command that gives the files.
---@param language? 'c'|'rust'
function M.open(root, level, command, language)
  local at, line = place.of(0), vim.fn.line('.')
  ---@type ferry.View?
  local view = server.execute(root, command, { language = language, level = level })
  if not view then
    return
  elseif #view.files == 0 then
    return text.say(level .. ' changes no file')
  end
  local here = vim.iter(ipairs(view.files)):find(function(_, pair)
    return pair.file == at.file
  end)
  local split = current()
  if not split then
    place.new_window('tabnew')
    local left = vim.api.nvim_get_current_win()
    vim.cmd('rightbelow vsplit')
    split = { files = {}, index = 1, left = left, right = vim.api.nvim_get_current_win() }
  end
  split.files = view.files
  show_first_change(split, here or 1)
  if here and at.level == level and command == 'showDiff' then
    place.jump(line - 1)
  end
end

---Shows a file of a proposal in the current tab's two windows.
---@param pair ferry.Pair
---@return boolean shown
function M.follow(pair)
  local split = current()
  if split then
    show(split, pair)
  end
  return split ~= nil
end

---Goes to the next or previous change, through all the files.
---@param direction 1|-1
---@return boolean moved
function M.step(direction)
  local split, line = current(), vim.fn.line('.')
  if not split then
    return false
  end
  vim.cmd('silent! normal! ' .. (direction == 1 and ']c' or '[c'))
  if vim.fn.line('.') == line then
    show_first_change(split, (split.index - 1 + direction) % #split.files + 1)
    if direction == -1 then
      vim.cmd('silent! normal! G[c]czz')
    end
  end
  return true
end

return M
