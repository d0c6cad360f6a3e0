local file = assert(io.open("note", "w"))
file:write("first\n", 2, "\n"):close()
for line in io.lines("note") do io.write("got ", line, "\n") end
os.remove("note")
