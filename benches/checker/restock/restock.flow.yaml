flow: Restock
description: Forecasts the demand for each product in a clone, and writes a purchase order.
variables:
  - {name: cover_days, dataType: integer, defaultValue: 14}
nodes:
  main:
    type: start
    label: Main
    input:
      - name: products
        dataType: array
        isRequired: true
        item:
          dataType: object
          properties:
            - {name: title, dataType: string, isRequired: true}
            - {name: stock, dataType: integer, isRequired: true}
            - {name: sales, dataType: array, isRequired: true, minItems: 1, item: {dataType: number}}
            - {name: packSize, dataType: integer, defaultValue: 1}
      - name: supplier
        dataType: object
        isRequired: true
        properties:
          - {name: company, dataType: string, isRequired: true}
          - {name: minimumUnits, dataType: integer}
    next: forecastAll
  forecastAll:
    type: parallelContext
    flowName: Restock-Forecast
    contextCollection: dictionary.products
    args: {days: "{ cover_days }"}
    next: collect
  collect:
    type: script
    code: |
      import { table } from "./lib/format.js";

      export function exec() {
        const { products, supplier } = dictionary;
        const wanted = products.filter((product) => product.reorder > 0);
        dictionary.orderText = `To ${supplier.company}\n` + table(wanted.map((product) => [product.title, product.reorder]));
        return { units: wanted.reduce((sum, product) => sum + product.reorder, 0), lineCount: wanted.length };
      }
    extract:
      - {name: units, dataType: integer, isRequired: true}
      - {name: line_count, dataType: integer, isRequired: true, jsonPath: $.lineCount}
    next: worthIt
  worthIt:
    type: condition
    expression: "{{ line_count > 0 and units >= dictionary.supplier.get('minimumUnits', 1) }}"
    onTrue: order
    onFalse: wait
  order:
    type: http
    url: https://supplier.example/orders
    text: ${dictionary.orderText}
    next: ordered
  ordered:
    type: say
    text: Order {{ result.reference }} asks ${dictionary.supplier.company} for {{ units }} units.
  wait:
    type: say
    text: Only {{ units }} units are needed, so the order can wait.

  forecast:
    type: start
    label: Forecast
    params: [{name: days, dataType: integer, isRequired: true}]
    next: estimate
  estimate:
    type: script
    file: lib/forecast.js
    pairs: {horizon: "{{ days }}", safety: 1.2}
    writes: [demand]
    next: packs
  packs:
    type: assignment
    pairs:
      missing: "{{ max(dictionary.demand - dictionary.stock, 0) }}"
      reorder: "{{ -(-dictionary.missing // dictionary.packSize) * dictionary.packSize }}"
