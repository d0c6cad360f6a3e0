-- A small floating buffer for words to an agent. Writing it sends them.
local text = require('ferry.text')

local M = {}

---@class ferry.Composition
---@field root string
---@field title string
---@field optional? boolean It may be sent empty.
---@field send fun(words: string): boolean Whether they were taken. If not, the buffer stays.
---@field after? fun() Runs once the window has closed.

---@param composition ferry.Composition
function M.open(composition)
  local buf, origin = vim.api.nvim_create_buf(false, true), vim.api.nvim_get_current_win()
  vim.api.nvim_buf_set_name(buf, ('ferry://%d/comment'):format(buf))
  vim.b[buf].ferry_root = composition.root
  vim.bo[buf].buftype = 'acwrite'
  vim.bo[buf].bufhidden = 'wipe'
  vim.bo[buf].filetype = 'ferry-comment'

  -- At the foot of the window, so that what the words are about stays in sight.
  local width = math.max(vim.fn.winwidth(0) - 2, 24)
  local win = vim.api.nvim_open_win(buf, true, {
    relative = 'win',
    anchor = 'SW',
    row = vim.fn.winheight(0),
    col = 0,
    width = width,
    height = 4,
    style = 'minimal',
    border = vim.o.winborder == '' and 'rounded' or nil,
    title = (' %s '):format(text.clip(composition.title, width - 2)),
    footer = {
      { ' :w', 'FerryKey' },
      { ' send  ', 'FerryMuted' },
      { ':q!', 'FerryKey' },
      { ' cancel ', 'FerryMuted' },
    },
    footer_pos = 'right',
  })
  vim.wo[win][0].wrap = true
  vim.wo[win][0].linebreak = true
  vim.wo[win][0].winbar = ''
  vim.wo[win][0].winhighlight = 'NormalFloat:Normal,FloatBorder:FerryInReview'

  local function close()
    if vim.api.nvim_buf_is_valid(buf) then
      vim.cmd.stopinsert()
      vim.api.nvim_buf_delete(buf, { force = true })
    end
    if composition.after and vim.api.nvim_win_is_valid(origin) then
      vim.api.nvim_set_current_win(origin)
      composition.after()
    end
  end
  vim.api.nvim_create_autocmd('BufWriteCmd', {
    buffer = buf,
    callback = function()
      local words = vim.trim(table.concat(vim.api.nvim_buf_get_lines(buf, 0, -1, true), '\n'))
      if words == '' and not composition.optional then
        text.refuse('write a few words first, or cancel with :q!')
      elseif composition.send(words) then
        vim.bo[buf].modified = false
        -- Later, or `:wq` would go on to close another window.
        vim.schedule(close)
      end
    end,
  })
  vim.cmd.startinsert()
end

return M
