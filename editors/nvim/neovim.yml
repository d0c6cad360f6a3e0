# Selene's description of the globals that Neovim gives Lua.
base: lua51
globals:
  vim:
    any: true
