-- A proposal's hunks, drawn in the text: the side that the file lacks is in virtual lines.
local evidence = require('ferry.evidence')
local place = require('ferry.place')
local server = require('ferry.server')
local state = require('ferry.state')
local text = require('ferry.text')
local threads = require('ferry.threads')

local M = {}

local namespace = vim.api.nvim_create_namespace('ferry.inline')
local group = vim.api.nvim_create_augroup('ferry.inline', {})

---The hunks that each attached buffer shows.
---@type table<integer, ferry.PlacedHunk[]?>
local shown = {}

---@param buf integer
---@param content string
---@param highlight string
---@return [string, string][][]
local function virtual_lines(buf, content, highlight)
  local tab = (' '):rep(vim.bo[buf].tabstop)
  return vim.tbl_map(function(line)
    return { { text.flat((line:gsub('\t', tab))) .. (' '):rep(vim.o.columns), highlight } }
  end, text.lines(content))
end

---@param buf integer
---@param hunk ferry.PlacedHunk
---@param signs_only boolean
---@param gaps table<integer, ferry.Chunk[][]> Gains the virtual lines, by the line below them.
local function draw_hunk(buf, hunk, signs_only, gaps)
  local lines = vim.api.nvim_buf_line_count(buf)
  local first, stop = hunk.range.start.line, math.min(hunk.range['end'].line, lines)
  ---@param row integer
  ---@param mark vim.api.keyset.set_extmark
  local function put(row, mark)
    vim.api.nvim_buf_set_extmark(buf, namespace, math.min(row, lines - 1), 0, mark)
  end
  if hunk.kept ~= nil then
    local sign_hl_group = hunk.kept and 'FerryAccepted' or 'FerryFailed'
    local sign_text = hunk.kept and '✓' or hunk.sent_back and '↩' or '✗'
    return put(first, { sign_text = sign_text, sign_hl_group = sign_hl_group })
  end

  local is_result = hunk.side == 'result'
  local own, other = 'FerryAdded', 'FerryRemoved'
  if not is_result then
    own, other = other, own
  end
  if first < stop then
    local sign_hl_group = hunk.folded and 'FerryMuted' or own .. 'Sign'
    put(
      first,
      { end_row = stop - 1, sign_text = '▎', sign_hl_group = sign_hl_group, priority = 6 }
    )
  elseif is_result or not signs_only then
    put(first, { sign_text = '▔', sign_hl_group = other .. 'Sign', priority = 6 })
  end
  if signs_only then
    return
  end
  if first < stop and not hunk.folded then
    put(first, { end_row = stop, hl_group = own, hl_eol = true, priority = 50, strict = false })
    for _, line in ipairs(is_result and hunk.evidence and hunk.evidence.lines_not_run or {}) do
      local tint =
        { end_row = line, hl_group = 'FerryNotRun', hl_eol = true, priority = 60, strict = false }
      put(line - 1, tint)
    end
  end
  -- The evidence always takes one line, so that no text moves when more of it arrives.
  first = math.min(first, lines)
  gaps[first] = vim.list_extend(gaps[first] or {}, { evidence.line(hunk, place.text_width(buf)) })
  -- Old text goes above new text.
  local row = is_result and first or stop
  local missing = virtual_lines(buf, is_result and hunk.removed or hunk.added, other)
  gaps[row] = vim.list_extend(gaps[row] or {}, missing)
end

---Virtual lines above the first line show only when scrolled to.
local function show_top()
  if vim.fn.line('w0') == 1 and not vim.wo.diff then
    local fill = vim.api.nvim_win_text_height(0, { start_row = 0, end_row = 0 }).fill
    vim.fn.winrestview({ topfill = math.min(fill, math.floor(vim.fn.winheight(0) / 2)) })
  end
end

---@param buf integer
local function draw(buf)
  vim.api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
  local wins = vim.fn.win_findbuf(buf)
  local signs_only = not place.has_virtual_lines(buf)
  threads.draw(buf)
  -- Hunks that meet at one line share a mark, since marks in one place have no fixed order.
  local gaps, lines = {}, vim.api.nvim_buf_line_count(buf)
  for _, hunk in ipairs(shown[buf] or {}) do
    draw_hunk(buf, hunk, signs_only, gaps)
  end
  for row, virt_lines in pairs(gaps) do
    local mark = { virt_lines = virt_lines, virt_lines_above = row < lines }
    vim.api.nvim_buf_set_extmark(buf, namespace, math.min(row, lines - 1), 0, mark)
  end
  for _, win in ipairs(place.of(buf).level and wins or {}) do
    vim.wo[win][0].winbar = "%{%v:lua.require'ferry.winbar'.render()%}"
    vim.api.nvim_win_call(win, show_top)
  end
end

---Asks for a buffer's hunks again, and draws them.
---@param buf integer
function M.refresh(buf)
  local root, at = place.root(buf), place.of(buf)
  if not root or not at.file or at.tree == 'c' then
    return draw(buf)
  end
  local tick = vim.b[buf].changedtick
  ---@param hunks ferry.PlacedHunk[]?
  local function show(hunks)
    if vim.api.nvim_buf_is_loaded(buf) and vim.b[buf].changedtick == tick then
      shown[buf] = hunks or {}
      draw(buf)
    end
  end
  server.request(root, 'ferry/hunks', { uri = vim.uri_from_bufnr(buf) }, show, function()
    show({})
  end)
end

---The hunks as they are drawn, so that a decision is about what the person saw.
---@param buf integer
---@return ferry.PlacedHunk[]
function M.hunks(buf)
  return shown[buf == 0 and vim.api.nvim_get_current_buf() or buf] or {}
end

---Brings the current buffer's hunks up to date before it returns.
---@param root string
function M.load(root)
  local buf = vim.api.nvim_get_current_buf()
  server.attach(buf)
  shown[buf] = server.ask(root, 'ferry/hunks', { uri = vim.uri_from_bufnr(buf) }) or {}
  draw(buf)
end

---The lines that the cursor can be on to mean a hunk, counted from 1.
---@param hunk ferry.PlacedHunk
---@return integer first
---@return integer last
function M.extent(hunk)
  local first = math.min(hunk.range.start.line + 1, vim.fn.line('$'))
  return first, math.max(first, hunk.range['end'].line)
end

---The current buffer's hunks that touch these lines.
---@param first integer From 1.
---@param last integer
---@return ferry.PlacedHunk[]
function M.on_lines(first, last)
  return vim.tbl_filter(function(hunk)
    local from, to = M.extent(hunk)
    return from <= last and first <= to
  end, M.hunks(0))
end

---@return ferry.PlacedHunk[]
function M.at_cursor()
  return M.on_lines(vim.fn.line('.'), vim.fn.line('.'))
end

---Scrolls so that as much as possible shows of the hunk that the cursor has just been put on.
function M.frame()
  local hunk = M.at_cursor()[1]
  if hunk and not vim.wo.diff then
    local first, last = M.extent(hunk)
    local height = vim.api.nvim_win_text_height(0, { start_row = first - 1, end_row = last - 1 })
    local spare = vim.fn.winheight(0) - height.all
    local wanted = math.max(math.floor(spare / 2), 1) + #text.lines(hunk.removed) + 1
    if vim.fn.winline() > wanted + 1 then
      vim.cmd(('normal! %d\5'):format(vim.fn.winline() - wanted - 1))
      vim.cmd(('keepjumps normal! %dG^'):format(first))
    end
  end
  show_top()
end

---Gives Vim's diff keys their meaning in a view file, which is read-only and mostly not in a diff.
---@param buf integer
local function map_diff_keys(buf)
  for key, direction in pairs({ [']c'] = 1, ['[c'] = -1 }) do
    vim.keymap.set('n', key, function()
      if vim.wo.diff then
        vim.cmd(('silent! normal! %d%s'):format(vim.v.count1, key))
      elseif not require('ferry.walk').step_in_file(direction) then
        text.say('this file has no pending hunk that way; `:Ferry next` goes on')
      end
    end, {
      buffer = buf,
      desc = 'Ferry: ' .. (direction == 1 and 'next' or 'previous') .. ' hunk',
    })
  end
  vim.keymap.set('n', 'do', '<Cmd>Ferry accept<CR>', { buffer = buf, desc = 'Ferry: accept hunk' })
end

---Says once that a decision has removed a buffer's file from `rust/`, since `:w` would put it back.
---@param buf integer
local function notice_removal(buf)
  local exists = vim.uv.fs_stat(vim.api.nvim_buf_get_name(buf)) ~= nil
  local at = place.of(buf)
  if vim.b[buf].ferry_exists and not exists and at.file and not at.level then
    text.refuse(('rust/%s has been removed; its buffer still has the old text'):format(at.file))
  end
  vim.b[buf].ferry_exists = exists
end

---@param buf integer
function M.attach(buf)
  local at = place.of(buf)
  if not at.tree then
    return
  end
  if at.level and at.file and at.tree ~= 'c' then
    map_diff_keys(buf)
  end
  notice_removal(buf)
  shown[buf] = shown[buf] or {}
  vim.api.nvim_clear_autocmds({ group = group, buffer = buf })
  vim.api.nvim_create_autocmd({ 'BufWinEnter', 'TextChanged', 'InsertLeave' }, {
    group = group,
    buffer = buf,
    callback = function()
      M.refresh(buf)
    end,
  })
  vim.api.nvim_create_autocmd('BufUnload', {
    group = group,
    buffer = buf,
    callback = function()
      shown[buf] = nil
    end,
  })
  M.refresh(buf)
end

-- A buffer can be side by side in one tab and inline in another, and words are cut to its width.
vim.api.nvim_create_autocmd({ 'TabEnter', 'WinResized' }, {
  group = group,
  callback = function()
    vim
      .iter(vim.fn.tabpagebuflist())
      :filter(function(buf)
        return shown[buf] ~= nil
      end)
      :each(draw)
  end,
})

state.on_update('ferry.inline.update', function(update)
  for _, buf in ipairs(update.review and vim.tbl_keys(shown) or {}) do
    notice_removal(buf)
    if vim.b[buf].ferry_root == update.root and #vim.fn.win_findbuf(buf) > 0 then
      -- Neovim would ask what to do about unsaved edits or a file that has gone.
      if not vim.bo[buf].modified and vim.uv.fs_stat(vim.api.nvim_buf_get_name(buf)) then
        vim.cmd('silent! checktime ' .. buf)
      end
      M.refresh(buf)
    end
  end
end)

return M
