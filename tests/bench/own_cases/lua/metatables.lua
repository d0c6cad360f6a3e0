local Point = {}
Point.__index = Point
Point.__add = function(a, b) return setmetatable({ x = a.x + b.x }, Point) end
Point.__tostring = function(point) return "at " .. point.x end
local one = setmetatable({ x = 1 }, Point)
print(one + one, rawget(one, "y"), one.y)
