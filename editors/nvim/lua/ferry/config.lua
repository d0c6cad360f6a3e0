-- The settings in `vim.g.ferry`, over their defaults.
local M = {}

---@class ferry.Config
---@field cmd string The `ferry` program.
---@field agent? string `--agent` for the runs that start here.
---@field review? 'each'|'later'|'none' `--review` for them.
---@field order 'risk'|'file' How a review goes through the hunks.
---@field evidence boolean Measure which Rust the cases run.
---@field inline boolean Draw hunks in the text.
---@field lenses boolean Show Ferry's code lenses.
---@field dim_later_levels boolean Dim the C of levels after the one in hand.
---@field show_uncovered boolean Mark C and Rust that no case runs.
---@field width integer The ladder window's.

---@type ferry.Config
local DEFAULTS = {
  cmd = 'ferry',
  order = 'risk',
  evidence = true,
  inline = true,
  lenses = true,
  dim_later_levels = true,
  show_uncovered = true,
  width = 52,
}

---@param key string
---@param value any
---@return string? problem
local function check(key, value)
  local wanted = (key == 'agent' or key == 'review') and 'string' or type(DEFAULTS[key])
  if wanted == 'nil' then
    return ('vim.g.ferry has no setting `%s`'):format(key)
  elseif type(value) ~= wanted then
    return ('vim.g.ferry.%s must be a %s'):format(key, wanted)
  elseif key == 'review' and not vim.list_contains({ 'each', 'later', 'none' }, value) then
    return 'vim.g.ferry.review must be "each", "later" or "none"'
  elseif key == 'order' and value ~= 'risk' and value ~= 'file' then
    return 'vim.g.ferry.order must be "risk" or "file"'
  end
end

---A setting that is wrong keeps its default.
---@return ferry.Config
---@return string[] problems
function M.get()
  local config, problems, given = vim.deepcopy(DEFAULTS), {}, vim.g.ferry or {}
  if type(given) ~= 'table' then
    return config, { 'vim.g.ferry must be a table' }
  end
  for key, value in pairs(given) do
    local problem = check(key, value)
    if problem then
      table.insert(problems, problem)
    else
      config[key] = value
    end
  end
  return config, problems
end

return M
