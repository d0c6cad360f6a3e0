local text = "width=10, height=(20)"
for key, value in text:gmatch("(%a+)=%(?(%d+)") do print(key, value) end
print(text:find("%b()"), text:gsub("[aeiou]", string.upper))
