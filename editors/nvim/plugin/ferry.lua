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

-- A session keeps only the names of Ferry's own windows. The ladder is opened anew, and the rest go.
local function restore_pages()
  for _, buf in ipairs(vim.api.nvim_list_bufs()) do
    local page = vim.api.nvim_buf_get_name(buf):match('^ferry://%d+/(.+)$')
    if page and not vim.b[buf].ferry_root then
      local win = vim.fn.win_findbuf(buf)[1]
      local tab = win and vim.api.nvim_win_get_tabpage(win)
      vim.api.nvim_buf_delete(buf, { force = true })
      if page == 'ladder' and tab and vim.api.nvim_tabpage_is_valid(tab) then
        local current = vim.api.nvim_get_current_win()
        vim.api.nvim_set_current_tabpage(tab)
        vim.cmd.Ferry('ladder')
        vim.api.nvim_set_current_win(current)
      end
    end
  end
end

vim.api.nvim_create_autocmd('SessionLoadPost', {
  group = 'ferry',
  callback = function()
    vim.schedule(restore_pages)
  end,
})

for _, buf in ipairs(vim.api.nvim_list_bufs()) do
  if vim.api.nvim_buf_is_loaded(buf) and vim.api.nvim_buf_get_name(buf) ~= '' then
    attach(buf)
  end
end
