-- The read-only buffers that Ferry draws: rows of highlighted text, each standing for something.
local text = require('ferry.text')

local namespace = vim.api.nvim_create_namespace('ferry.page')

---@alias ferry.Chunk { [1]: string, [2]: string? } Words and their highlight group.

---@class ferry.Page
---@field width integer
---@field rows ferry.Chunk[][]
---@field items table<integer, any> What each row stands for.
local Page = {}
Page.__index = Page

---@param width integer
---@return ferry.Page
function Page.new(width)
  return setmetatable({ width = width, rows = {}, items = {} }, Page)
end

---@param chunks ferry.Chunk[]
---@return integer
local function width_of(chunks)
  return vim.iter(chunks):fold(0, function(sum, chunk)
    return sum + text.width(text.flat(chunk[1]))
  end)
end

---Adds a row. Its last chunk on the left gives way to those on the right.
---@param left? ferry.Chunk[]
---@param right? ferry.Chunk[]
---@param item? any
function Page:row(left, right, item)
  local chunks = vim.list_extend({ { ' ' } }, left or {})
  if right then
    local last = table.remove(chunks)
    local room = self.width - 2 - width_of(chunks) - width_of(right)
    local words = text.clip(last[1], room)
    table.insert(chunks, { words, last[2] })
    table.insert(chunks, { (' '):rep(room - text.width(words) + 1) })
    vim.list_extend(chunks, right)
  end
  table.insert(self.rows, left and chunks or {})
  self.items[#self.rows] = item
end

---Adds wrapped text, hanging from `lead`.
---@param lead ferry.Chunk[]
---@param words string
---@param highlight? string
---@param item? any
function Page:paragraph(lead, words, highlight, item)
  local indent = width_of(lead)
  for number, line in ipairs(text.wrap(words, self.width - 2 - indent)) do
    local start = number == 1 and vim.list_slice(lead) or { { (' '):rep(indent) } }
    self:row(vim.list_extend(start, { { line, highlight } }), nil, item)
  end
end

---@param title string
---@param right? string
function Page:heading(title, right)
  self:row()
  self:row({ { title, 'FerryTitle' } }, right and { { right, 'FerryMuted' } })
end

---@class ferry.Key
---@field key string
---@field label string
---@field run? fun(root: string, item: any)

---Adds a legend of keys.
---@param keys ferry.Key[]
function Page:legend(keys)
  local row = {}
  for _, key in ipairs(keys) do
    local entry = {
      { key.key == '<CR>' and '↵' or key.key, 'FerryKey' },
      { ' ' .. key.label .. '  ', 'FerryMuted' },
    }
    if width_of(row) + width_of(entry) > self.width then
      self:row(row)
      row = {}
    end
    vim.list_extend(row, entry)
  end
  self:row(row)
end

---The page that each buffer shows.
---@type table<integer, ferry.Page?>
local drawn = {}

---@param buf integer
function Page:draw(buf)
  local lines, marks = {}, {}
  for row, chunks in ipairs(self.rows) do
    local line = ''
    for _, chunk in ipairs(chunks) do
      local start = #line
      line = line .. text.flat(chunk[1])
      table.insert(marks, chunk[2] and { row - 1, start, #line, chunk[2] } or nil)
    end
    lines[row] = line
  end
  vim.bo[buf].modifiable = true
  vim.api.nvim_buf_set_lines(buf, 0, -1, true, lines)
  vim.bo[buf].modifiable = false
  vim.api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
  for _, mark in ipairs(marks) do
    vim.api.nvim_buf_set_extmark(
      buf,
      namespace,
      mark[1],
      mark[2],
      { end_col = mark[3], hl_group = mark[4] }
    )
  end
  drawn[buf] = self
end

---What the row under the cursor stands for.
---@return any
function Page.item()
  local page = drawn[vim.api.nvim_get_current_buf()]
  return page and page.items[vim.fn.line('.')]
end

---Puts the cursor on the first row that stands for something wanted.
---@param wanted fun(item: any): any
function Page.seek(wanted)
  local page = drawn[vim.api.nvim_get_current_buf()] or Page.new(0)
  for row = 1, #page.rows do
    if page.items[row] and wanted(page.items[row]) then
      return vim.api.nvim_win_set_cursor(0, { row, 0 })
    end
  end
end

---Makes the current window show a new page.
---@param name string
---@param root string
---@param keys ferry.Key[]
---@return integer buf
function Page.open(name, root, keys)
  local buf = vim.api.nvim_create_buf(false, true)
  vim.b[buf].ferry_root = root
  vim.bo[buf].bufhidden = 'wipe'
  vim.bo[buf].undolevels = -1
  vim.api.nvim_buf_set_name(buf, ('ferry://%d/%s'):format(buf, name))
  vim.cmd.buffer({ tostring(buf), mods = { hide = true } })
  local options = vim.wo[0][0]
  options.number, options.relativenumber, options.list, options.spell = false, false, false, false
  options.signcolumn, options.foldcolumn, options.statuscolumn, options.colorcolumn =
    'no', '0', '', ''
  options.winbar, options.fillchars, options.cursorline = '', 'eob: ', true
  for _, key in ipairs(keys) do
    vim.keymap.set('n', key.key, function()
      key.run(root, Page.item())
    end, { buffer = buf, nowait = true, desc = 'Ferry: ' .. key.label })
  end
  vim.api.nvim_create_autocmd('BufWipeout', {
    buffer = buf,
    callback = function()
      drawn[buf] = nil
    end,
  })
  vim.bo[buf].filetype = 'ferry-' .. name
  return buf
end

return Page
