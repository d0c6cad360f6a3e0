local text = "Ferry"
print(text:upper(), text:rep(2, "-"), text:sub(2, -2), text:reverse(), text:byte(1), #text)
print(string.format("%5d %-6s %.2f %q", 42, text, 2.5, "a\n"), text .. 1)
