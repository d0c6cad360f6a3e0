-- Plugin managers put this repository's root on 'runtimepath'. The plugin is in editors/nvim.
local this = debug.getinfo(1, 'S').source:sub(2)
local plugin = vim.fs.joinpath(vim.fn.fnamemodify(this, ':p:h:h'), 'editors', 'nvim')
vim.opt.runtimepath:append(plugin)
dofile(vim.fs.joinpath(plugin, 'plugin', 'ferry.lua'))
