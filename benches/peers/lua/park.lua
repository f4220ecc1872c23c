local decode = require("cjson").decode

local function run(dictionary)
  local content = "Answer " .. dictionary.customer.name .. " about " .. dictionary.subject .. "."
  dictionary.answer = coroutine.yield {model = "gpt-4.1-mini", messages = {{role = "user", content = content}}}
  return dictionary
end

return function(input)
  local runs = {}
  local function pass()
    for index = 1, input.runs do
      local resume = coroutine.wrap(run)
      runs[index] = {resume = resume, request = resume(decode((input.state:gsub("#", index))))}
    end
  end
  local function output()
    local function finish(waiting) return waiting.resume(waiting.request.messages[1].content) end
    return {finish(runs[1]), finish(runs[#runs])}
  end
  return pass, output
end
