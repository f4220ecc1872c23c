local each_input = require "each-input"
local floor, min, concat, sort = math.floor, math.min, table.concat, table.sort
local format, gmatch, gsub, match, sub = string.format, string.gmatch, string.gsub, string.match, string.sub
local lower, upper = string.lower, string.upper

return each_input(function(dictionary)
  local customer, lines = dictionary.customer, dictionary.lines
  local subtotal, largest, review = 0, 0, false
  local rows, bulk, counts, tags = {}, {}, {}, {}
  for index = 1, #lines do
    local line = lines[index]
    local sku, cents, count = line.sku, line.cents, line.count
    local amount = cents * count
    subtotal = subtotal + amount
    if amount > largest then largest = amount end
    if cents > 9500 then review = true end
    if count >= 5 and sub(sku, 1, 4) ~= "gift" then bulk[#bulk + 1] = upper(sku) end
    rows[index] = format("%d x %s: %.2f", count, line.name, amount / 100)
    counts[sku] = count
  end
  for tag in gmatch(dictionary.tags, "[^,]+") do tags[#tags + 1] = gsub(match(tag, "^%s*(.-)%s*$"), " ", "-") end
  sort(tags)
  local discount = subtotal > 100000 and min(floor(subtotal * 15 / 100), 20000) or 0
  local total = floor((subtotal - discount) * 119 / 100)
  local domain = lower(match(customer.email, "@([^@]*)"))
  return {
    total = total,
    largest = largest,
    bulk = bulk,
    counts = counts,
    tags = tags,
    review = review or sub(domain, -5) == ".test",
    subject = format("Invoice for %s (%s): %.2f EUR", customer.name, domain, total / 100),
    text = concat(rows, "; "),
  }
end)
