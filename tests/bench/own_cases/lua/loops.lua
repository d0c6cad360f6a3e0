local sum = 0
for i = 10, 1, -3 do sum = sum + i end
while sum > 5 do sum = sum - 5 end
repeat sum = sum + 1 until sum > 6
if sum == 7 then goto done end
print("skipped")
::done::
print(sum)
