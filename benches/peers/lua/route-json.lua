local cjson = require "cjson"
local _, route = dofile(package.searchpath("route", package.path))
local decode, encode = cjson.decode, cjson.encode

return function(lines)
  local results = {}
  local function pass()
    for index = 1, #lines do
      results[index] = encode(route(decode(lines[index])))
    end
  end
  local function output()
    local decoded = {}
    for index, text in ipairs(results) do decoded[index] = decode(text) end
    return decoded
  end
  return pass, output
end
