-- Diagnostics that describe code and are no problem with it. They become marks in the margin, and
-- stay out of the user's lists and counts.
local M = {}

local namespace = vim.api.nvim_create_namespace('ferry.margin')

---@type table<string, vim.api.keyset.set_extmark>
local MARKS = {
  ['uncovered'] = { sign_text = '┆', sign_hl_group = 'FerryMuted', priority = 4 },
  ['not-run'] = { sign_text = '!', sign_hl_group = 'FerryRisk', priority = 7 },
  ['level-in-hand'] = { sign_text = '▎', sign_hl_group = 'FerryWorking', priority = 5 },
  ['later-level'] = { hl_group = 'FerryLaterLevel', priority = 150 },
}

---Draws those of a file's diagnostics that are marks, and returns the others.
---@param uri string
---@param diagnostics lsp.Diagnostic[]
---@return lsp.Diagnostic[]
function M.take(uri, diagnostics)
  local buf, others = vim.uri_to_bufnr(uri), {}
  local lines = vim.api.nvim_buf_line_count(buf)
  local hunks_are_drawn = require('ferry.config').get().inline
  vim.api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
  for _, diagnostic in ipairs(diagnostics) do
    local mark, first, stop =
      MARKS[diagnostic.code], diagnostic.range.start, diagnostic.range['end']
    if mark and first.line < lines then
      local last = math.min(stop.line - (stop.character == 0 and 1 or 0), lines - 1)
      last = math.max(last, first.line)
      local width = #vim.api.nvim_buf_get_lines(buf, last, last + 1, true)[1]
      local extent = { end_row = last, end_col = width }
      vim.api.nvim_buf_set_extmark(
        buf,
        namespace,
        first.line,
        0,
        vim.tbl_extend('keep', extent, mark)
      )
    elseif not mark and not (diagnostic.code == 'hunk' and hunks_are_drawn) then
      table.insert(others, diagnostic)
    end
  end
  return others
end

return M
