local each_input = require "each-input"

local function budget(people, depth, rate)
  rate = rate or 90
  if people > 8 then return people * rate + 500 - depth * 10 end
  return people * rate
end

local function cost(team, depth)
  local total, teams = budget(team.people, depth), team.teams
  for index = 1, #teams do total = total + cost(teams[index], depth + 1) end
  return total
end

return each_input(function(dictionary) return cost(dictionary.company, 0) end)
