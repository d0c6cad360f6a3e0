local list = { 5, 3, 9, 1 }
table.insert(list, 2, 7)
table.sort(list, function(a, b) return a > b end)
print(table.remove(list), table.concat(list, ","), table.unpack(list))
for index, value in ipairs(list) do print(index, value) end
