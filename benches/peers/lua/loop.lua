local format = string.format

local function run(orders)
  local dictionary = {orders = orders}
  for index = 1, #orders do
    local order = orders[index]
    dictionary.current = order
    if order.amount > 600 and order.customer.tier == "gold" then
      dictionary.note = format("Order %d is worth %d", order.id, order.amount)
    end
  end
  return dictionary
end

return function(orders)
  local result
  local function pass() result = run(orders) end
  local function output()
    local alone = {}
    for index = 1, math.min(#orders, 1000) do alone[index] = run {orders[index]}.note or false end
    return {current = result.current, note = result.note, alone = alone}
  end
  return pass, output
end
