print(math.floor(2.7), math.max(1, 9, 4), math.sqrt(16), math.fmod(7, 3), math.tointeger(3.0))
print(tonumber("0x1p4"), tonumber("z", 36), utf8.char(228), utf8.len("abc"))
