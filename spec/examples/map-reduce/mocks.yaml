summarise:
  - {match: Porto, result: Sales rose 12% thanks to the Porto shop.}
  - {match: tickets, result: First answers now take four hours.}
  - {match: engineers, result: Two engineers joined; a designer is still sought.}
reduce:
  - result: Sales rose 12% and support now answers in four hours. Two engineers joined, and a designer is still sought.
