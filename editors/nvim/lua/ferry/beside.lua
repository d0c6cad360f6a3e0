-- A window that shows the counterpart of the function under the cursor. It holds a copy of the
-- text, so it loads no file, wakes no other server, and marks nothing in the person's own buffers.
local Page = require('ferry.page')
local inline = require('ferry.inline')
local place = require('ferry.place')
local server = require('ferry.server')
local state = require('ferry.state')
local text = require('ferry.text')
local winbar = require('ferry.winbar')

local M = {}

---A window that is narrower than this gets the counterpart below it.
local MIN_WIDTH_TO_SPLIT = 130
---How many lines show above the counterpart.
local CONTEXT = 2

local namespace = vim.api.nvim_create_namespace('ferry.beside')

---The counterparts of the buffer that the cursor was last in.
---@type { buf: integer, tick: integer, all?: ferry.Counterpart[] }?
local known

---The current tab's window.
---@return integer?
local function window()
  return vim.iter(vim.api.nvim_tabpage_list_wins(0)):find(function(win)
    return vim.bo[vim.api.nvim_win_get_buf(win)].filetype == 'ferry-beside'
  end)
end

---The counterparts of the function under the cursor, the surest first. A hunk often starts at the
---comment above its function, so there the hunk's first function counts.
---@param all ferry.Counterpart[]
---@return ferry.Counterpart[]
local function at_cursor(all)
  ---@param first integer From 1.
  ---@param last integer
  ---@return ferry.Counterpart?
  local function touching(first, last)
    return vim.iter(all):find(function(it)
      return it.range.start.line < last and first <= it.range['end'].line
    end)
  end
  local line, hunk = vim.fn.line('.'), inline.at_cursor()[1]
  local found = touching(line, line) or hunk and touching(line, select(2, inline.extent(hunk)))
  return vim.tbl_filter(function(it)
    return found ~= nil and vim.deep_equal(it.range, found.range)
  end, all)
end

---A file's lines as the server counts them, which is with unsaved edits.
---@param path string
---@return string[]
local function lines_of(path)
  for _, buf in ipairs(vim.api.nvim_list_bufs()) do
    if vim.bo[buf].modified and vim.api.nvim_buf_get_name(buf) == path then
      return vim.api.nvim_buf_get_lines(buf, 0, -1, true)
    end
  end
  local ok, lines = pcall(vim.fn.readfile, path)
  -- `readfile` gives a NUL as a line break, which a buffer's line cannot hold.
  return ok and vim.tbl_map(function(line)
    return (line:gsub('\n', ' '))
  end, lines) or {}
end

---@param buf integer
---@param counterpart ferry.Counterpart
local function fill(buf, counterpart)
  local path = vim.uri_to_fname(counterpart.location.uri)
  local lines = lines_of(path)
  if not vim.deep_equal(lines, vim.api.nvim_buf_get_lines(buf, 0, -1, true)) then
    vim.bo[buf].modifiable = true
    vim.api.nvim_buf_set_lines(buf, 0, -1, true, lines)
    vim.bo[buf].modifiable = false
  end
  vim.b[buf].ferry_path = path
  if vim.bo[buf].syntax ~= counterpart.language then
    vim.bo[buf].syntax = counterpart.language
  end
end

---@param buf integer
---@param first integer From 0.
---@param stop integer
---@param highlight string
local function mark(buf, first, stop, highlight)
  vim.api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
  local extent = { end_row = stop, hl_group = highlight, hl_eol = true, strict = false }
  vim.api.nvim_buf_set_extmark(buf, namespace, first, 0, extent)
end

---@param root string
---@param found ferry.Counterpart[]
---@return string
local function title(root, found)
  local first = found[1]
  local file = place.short(root, vim.uri_to_fname(first.location.uri))
  local others = vim.tbl_map(function(it)
    return it.name
  end, vim.list_slice(found, 2))
  local notes = (first.is_part and ' · in part' or '')
    .. (#others > 0 and ' · also ' .. table.concat(others, ', ') or '')
  return (' %s  %%<%s'):format(
    winbar.paint('FerryTitle', (first.language == 'c' and 'C ' or 'Rust ') .. first.name),
    winbar.paint('FerryMuted', file .. notes)
  )
end

---Shows the counterpart's start. One that is too long for the window scrolls along with the cursor.
---@param win integer
---@param counterpart ferry.Counterpart
local function scroll(win, counterpart)
  local own, other = counterpart.range, counterpart.location.range
  local progress = (vim.fn.line('.') - 1 - own.start.line)
    / math.max(own['end'].line - own.start.line - 1, 1)
  local excess = other['end'].line - other.start.line + CONTEXT - vim.fn.winheight(win)
  local offset = math.floor(math.max(excess, 0) * math.max(progress, 0))
  vim.api.nvim_win_call(win, function()
    local line = math.min(other.start.line + 1 + offset, vim.fn.line('$'))
    vim.fn.winrestview({ topline = math.max(line - CONTEXT, 1), lnum = line, col = 0, leftcol = 0 })
  end)
end

---@param win integer
---@param root string
---@param all ferry.Counterpart[]
local function show(win, root, all)
  local buf, found = vim.api.nvim_win_get_buf(win), at_cursor(all)
  local counterpart = found[1]
  if not counterpart then
    -- The last text stays, so that nothing flickers between two functions, but it is dimmed.
    mark(buf, 0, vim.api.nvim_buf_line_count(buf), 'FerryFaint')
    vim.wo[win][0].winbar = winbar.paint('FerryMuted', ' No counterpart at the cursor')
    vim.b[buf].ferry_shown = nil
    return
  end
  if not vim.deep_equal(vim.b[buf].ferry_shown, found) then
    vim.b[buf].ferry_shown = found
    vim.b[buf].ferry_root = root
    fill(buf, counterpart)
    local lines = counterpart.location.range
    mark(buf, lines.start.line, lines['end'].line, 'FerryCounterpart')
    vim.wo[win][0].winbar = title(root, found)
  end
  scroll(win, counterpart)
end

---@param is_stale? boolean The server may answer differently by now.
local function follow(is_stale)
  local win, buf = window(), vim.api.nvim_get_current_buf()
  if is_stale and known then
    known.tick = -1
  end
  if not win or vim.bo.buftype ~= '' then
    return
  end
  local root = place.root()
  if not root then
    return show(win, '', {})
  elseif known and known.buf == buf and known.tick == vim.b.changedtick then
    return known.all and show(win, root, known.all)
  end
  local asked = { buf = buf, tick = vim.b.changedtick }
  known = asked
  ---@param all ferry.Counterpart[]
  local function answered(all)
    asked.all = all
    if known == asked and vim.api.nvim_win_is_valid(win) then
      -- The counterpart's text may have changed within the same lines.
      vim.b[vim.api.nvim_win_get_buf(win)].ferry_shown = nil
      follow()
    end
  end
  server.request(root, 'ferry/counterparts', { uri = vim.uri_from_bufnr(buf) }, answered, function()
    answered({})
  end)
end

---@type ferry.Key[]
local KEYS = {
  {
    key = '<CR>',
    label = 'open the file',
    run = function()
      if vim.b.ferry_path then
        place.open({ path = vim.b.ferry_path, line = vim.fn.line('.') - 1 })
      end
    end,
  },
  {
    key = 'q',
    label = 'close',
    run = function()
      vim.cmd.bwipeout()
    end,
  },
}

---Shares the width anew, after a window at the edge has taken all its own from this one.
function M.make_room()
  if window() then
    vim.cmd('horizontal wincmd =')
  end
end

---@return vim.api.keyset.win_config
local function layout()
  local is_ordinary = vim.fn.win_gettype() == '' and not vim.wo.diff and not vim.wo.winfixbuf
  if is_ordinary and vim.fn.winwidth(0) >= MIN_WIDTH_TO_SPLIT then
    return { split = 'right', win = 0, width = math.floor(vim.fn.winwidth(0) * 0.45) }
  end
  local room = is_ordinary and vim.fn.winheight(0) or vim.o.lines
  return { split = 'below', win = is_ordinary and 0 or -1, height = math.ceil(room * 0.4) }
end

---@param root string
function M.toggle(root)
  local win = window()
  if win then
    return vim.cmd.bwipeout(tostring(vim.api.nvim_win_get_buf(win)))
  elseif not server.status(root) then
    return
  end
  local blank = vim.api.nvim_create_buf(false, true)
  vim.bo[blank].bufhidden = 'wipe'
  local ok, opened = pcall(vim.api.nvim_open_win, blank, false, layout())
  if not ok then
    vim.api.nvim_buf_delete(blank, {})
    return text.refuse('there is no room for another window')
  end
  vim.api.nvim_win_call(opened, function()
    vim.cmd.diffoff()
    vim.bo[Page.open('beside', root, KEYS)].modifiable = false
    local options = vim.wo[0][0]
    options.number, options.cursorline = true, false
    options.wrap, options.breakindent = true, true
    options.foldenable, options.scrolloff, options.winhighlight = false, 0, ''
    options.winfixbuf = true
    options.winbar = winbar.paint('FerryMuted', ' No counterpart at the cursor')
  end)
  follow(true)
end

state.on_update('ferry.beside', function(update)
  if update.review then
    follow(true)
  end
end)
vim.api.nvim_create_autocmd({ 'CursorMoved', 'BufEnter', 'TextChanged', 'LspAttach' }, {
  group = 'ferry.beside',
  -- Later, since a command may pass through several windows and lines.
  callback = vim.schedule_wrap(function()
    follow()
  end),
})

-- When the current window closes, Neovim goes to its neighbour, which should not be this one.
vim.api.nvim_create_autocmd('WinClosed', {
  group = 'ferry.beside',
  callback = function(event)
    if not window() or tonumber(event.match) ~= vim.api.nvim_get_current_win() then
      return
    end
    vim.api.nvim_create_autocmd('WinEnter', {
      group = 'ferry.beside',
      once = true,
      nested = true,
      callback = function()
        local has_other = vim.iter(vim.api.nvim_tabpage_list_wins(0)):any(place.is_for_files)
        if has_other and vim.api.nvim_get_current_win() == window() then
          place.leave_panel()
        end
      end,
    })
  end,
})

return M
