-- Fitting words to the screen.
local M = {}

---@param number integer
---@param noun string
---@return string
function M.count(number, noun)
  return ('%d %s%s'):format(number, noun, number == 1 and '' or 's')
end

---@param text string
---@return string[]
function M.lines(text)
  return text == '' and {} or vim.split((text:gsub('\r?\n$', '')), '\r?\n')
end

---One line with no control characters.
---@param text string
---@return string
function M.flat(text)
  return (text:gsub('%c+', ' '))
end

---@param text string
---@return integer
function M.width(text)
  return vim.api.nvim_strwidth(text)
end

---@param text string
---@param width integer
---@return string
function M.clip(text, width)
  text = M.flat(text)
  if M.width(text) <= width then
    return text
  end
  text = vim.fn.strcharpart(text, 0, width)
  while text ~= '' and M.width(text) >= width do
    text = vim.fn.strcharpart(text, 0, vim.fn.strchars(text) - 1)
  end
  return text .. '…'
end

---Breaks lines that are too long between words.
---@param text string
---@param width integer
---@return string[]
function M.wrap(text, width)
  local wrapped = {}
  for _, paragraph in ipairs(M.lines(text)) do
    local line = ''
    for space, word in M.flat(paragraph):gmatch('( *)([^ ]+)') do
      if line ~= '' and M.width(line .. space .. word) > width then
        table.insert(wrapped, line)
        line = word
      else
        line = line .. space .. word
      end
    end
    table.insert(wrapped, line)
  end
  return wrapped
end

---Tells the person in one line, so that no prompt interrupts their typing.
---@param message string
---@param level? integer
function M.say(message, level)
  vim.notify(M.clip('Ferry: ' .. message, math.max(vim.v.echospace, 40)), level)
end

---Tells the person in full why what they just asked for did not happen.
---@param message string
function M.refuse(message)
  vim.notify('Ferry: ' .. message, vim.log.levels.WARN)
end

return M
