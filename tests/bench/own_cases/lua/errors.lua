print(pcall(error, "plain"))
print(pcall(function() local missing; return missing.field end))
print(load("return +"))
error("the end")
