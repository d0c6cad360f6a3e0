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
  FerryOmission = 'DiagnosticWarn',
  FerryRisk = 'DiagnosticWarn',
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
---@param strength number
---@return integer
local function tint(group, strength)
  local behind = get('Normal').bg or (vim.o.background == 'dark' and 0 or 0xffffff)
  local colour, mixed = get(group).fg or 0x808080, 0
  for _, unit in ipairs({ 0x10000, 0x100, 1 }) do
    local from, to = math.floor(behind / unit) % 256, math.floor(colour / unit) % 256
    mixed = mixed + math.floor(from + (to - from) * strength) * unit
  end
  return mixed
end

---The tints as Ferry last set them. A group that differs from this is the user's.
---@type table<string, vim.api.keyset.get_hl_info?>
local own = {}

local function define()
  for name, link in pairs(LINKS) do
    vim.api.nvim_set_hl(0, name, { link = link, default = true })
  end
  local tints = {
    FerryAdded = { 'DiffAdd', { bg = tint('Added', 0.14) } },
    FerryNotRun = { 'DiffChange', { bg = tint('DiagnosticWarn', 0.22) } },
    FerryCounterpart = { 'CursorLine', { bg = tint('DiagnosticHint', 0.12) } },
    FerryAddedText = { 'DiffText', { bg = tint('Added', 0.3) } },
    FerryRemoved = { 'DiffDelete', { bg = tint('Removed', 0.14), fg = get('Removed').fg } },
    FerryRemovedText = { 'DiffText', { bg = tint('Removed', 0.3), fg = get('Removed').fg } },
  }
  for name, ways in pairs(tints) do
    local way = vim.o.termguicolors and ways[2] or { link = ways[1] }
    local present = vim.api.nvim_get_hl(0, { name = name })
    if vim.tbl_isempty(present) or vim.deep_equal(present, own[name]) then
      vim.api.nvim_set_hl(0, name, way)
      own[name] = vim.api.nvim_get_hl(0, { name = name })
    end
  end
end

define()
vim.api.nvim_create_autocmd('ColorScheme', {
  group = vim.api.nvim_create_augroup('ferry.highlights', {}),
  callback = define,
})
-- The default colours follow these options with no `ColorScheme` event.
vim.api.nvim_create_autocmd('OptionSet', {
  group = 'ferry.highlights',
  pattern = { 'background', 'termguicolors' },
  callback = define,
})
