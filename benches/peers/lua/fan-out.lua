return function(input)
  local parent, branches = input.parent, input.branches
  local over_parent, over_settings = {__index = parent}, {__index = parent.settings}
  local total

  local function branch()
    local settings = setmetatable({retries = parent.settings.retries + 2}, over_settings)
    local inherited = setmetatable({visits = parent.visits + 1, status = "reviewed", settings = settings}, over_parent)
    return {inheritDictionary = inherited}
  end

  local function read(dictionary)
    local settings = dictionary.settings
    return dictionary.visits + #dictionary.status + settings.retries + settings.timeout + #dictionary.document7
  end

  local function pass()
    local results = {}
    for index = 1, branches do results[index] = branch() end
    total = 0
    for index = 1, #results do total = total + read(results[index].inheritDictionary) end
  end
  return pass, function() return {branches = total, parent = read(parent)} end
end
