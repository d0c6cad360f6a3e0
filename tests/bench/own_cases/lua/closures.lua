local function counter(...)
  local count = select("#", ...)
  return function() count = count + 1; return count end
end
local step = counter("a", "b")
print(step(), step())
