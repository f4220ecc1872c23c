local format = string.format

local function route(dictionary)
  local user, score, country = dictionary.user, dictionary.score, dictionary.country
  local tier, age = user.tier, user.age
  if score > 25 and tier == "gold" then dictionary.discount = 20 end
  if age < 18 then dictionary.review = true end
  if country == "DE" or country == "FR" then dictionary.region = "europe" end
  if score >= 50 then dictionary.greeting = format("Well done %s, you have %d points", user.name, score) end
  if tier ~= "free" and age >= 30 then dictionary.offer = "A " .. tier .. " offer for " .. country end
  return dictionary
end

local function prepare(rows)
  local results = {}
  local function pass()
    for index = 1, #rows do
      local row = rows[index]
      results[index] = route {user = {name = row[1], tier = row[2], age = row[3]}, score = row[4], country = row[5]}
    end
  end
  return pass, function() return results end
end

return prepare, route
