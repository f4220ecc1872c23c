import flowc


def look_up_price(sku: str) -> int:
    if sku != "tea":
        raise flowc.ToolError("we do not sell that")
    return 4


program = flowc.compile("shop.flow.yaml")
outcome = program.run(input={"sku": "tea"}, tools={"look_up_price": look_up_price})
print(outcome.status, outcome.result)  # done tea costs 4 EUR
