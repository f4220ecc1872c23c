cases:
  - name: each line gets its own remark
    input:
      employee: {name: Ann}
      items: [{category: meal, amount: 55}, {category: hotel, amount: 90}, {category: travel, amount: 10, receipt: a.png}]
    expect: {result: {paid: 140, remarks: [meal is capped at 40, A receipt must be a PDF]}}
  - name: a manager refuses a large claim
    input: {employee: {name: Ann, manager: Bo}, advance: 20, items: [{category: hotel, amount: 600, nights: 4}]}
    mocks: {approve: {result: "no"}}
    expect: {result: {paid: 0, remarks: []}}
