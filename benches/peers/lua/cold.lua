-- A whole program, which the driver has no part in.
local cjson = require "cjson"
local _, route = dofile(arg[0]:match "^(.*/)" .. "route.lua")
print(cjson.encode(route(cjson.decode(io.read "*a"))))
