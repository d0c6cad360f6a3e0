-- Ferry's highlight groups. Each follows the colour scheme until the user sets it.
local LINKS = {
  FerryTitle = 'Title',
  FerryMuted = 'Comment',
  FerryFaint = 'NonText',
  FerryKey = 'Special',
  FerryAccepted = 'DiagnosticOk',
  FerryInReview = 'DiagnosticInfo',
  FerryWorking = 'DiagnosticHint',
  FerryEscalation = 'DiagnosticWarn',
  FerryFailed = 'DiagnosticError',
  FerryAddedSign = 'Added',
  FerryRemovedSign = 'Removed',
  FerryLaterLevel = 'DiagnosticUnnecessary',
}

---@param name string
---@return vim.api.keyset.get_hl_info
local function get(name)
  return vim.api.nvim_get_hl(0, { name = name, link = false })
end

---The background with a little of a group's colour, so that syntax stays readable on it.
---@param group string
---@return integer
local function tint(group)
  local behind = get('Normal').bg or (vim.o.background == 'dark' and 0 or 0xffffff)
  local colour, mixed = get(group).fg or 0x808080, 0
  for _, unit in ipairs({ 0x10000, 0x100, 1 }) do
    local from, to = math.floor(behind / unit) % 256, math.floor(colour / unit) % 256
    mixed = mixed + math.floor(from + (to - from) * 0.14) * unit
  end
  return mixed
end

local function define()
  for name, link in pairs(LINKS) do
    vim.api.nvim_set_hl(0, name, { link = link, default = true })
  end
  local added, removed = { link = 'DiffAdd' }, { link = 'DiffDelete' }
  if vim.o.termguicolors then
    added, removed = { bg = tint('Added') }, { bg = tint('Removed'), fg = get('Removed').fg }
  end
  vim.api.nvim_set_hl(0, 'FerryAdded', vim.tbl_extend('keep', added, { default = true }))
  vim.api.nvim_set_hl(0, 'FerryRemoved', vim.tbl_extend('keep', removed, { default = true }))
end

define()
vim.api.nvim_create_autocmd('ColorScheme', {
  group = vim.api.nvim_create_augroup('ferry.highlights', {}),
  callback = define,
})
