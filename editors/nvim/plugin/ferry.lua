if vim.g.loaded_ferry then
  return
end
vim.g.loaded_ferry = true

if vim.fn.has('nvim-0.12') == 0 then
  vim.notify('Ferry needs Neovim 0.12 or later', vim.log.levels.WARN)
  return
end

vim.api.nvim_create_user_command('Ferry', function(call)
  require('ferry.commands').run(call)
end, {
  nargs = '*',
  range = true,
  desc = 'Migrate a C program to Rust',
  complete = function(_, line, column)
    return require('ferry.commands').complete(line:sub(1, column))
  end,
})

-- No module is loaded until a file of a project is.
---@param buf integer
local function attach(buf)
  if vim.bo[buf].buftype == '' and vim.fs.root(buf, 'ferry.toml') then
    require('ferry.server').attach(buf)
  end
end

vim.api.nvim_create_autocmd({ 'BufReadPost', 'BufNewFile' }, {
  group = vim.api.nvim_create_augroup('ferry', {}),
  callback = function(event)
    -- By then the buffer has its filetype.
    vim.schedule(function()
      if vim.api.nvim_buf_is_loaded(event.buf) then
        attach(event.buf)
      end
    end)
  end,
})

for _, buf in ipairs(vim.api.nvim_list_bufs()) do
  if vim.api.nvim_buf_is_loaded(buf) and vim.api.nvim_buf_get_name(buf) ~= '' then
    attach(buf)
  end
end
