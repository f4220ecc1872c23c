cases:
  - name: whole packs are ordered
    input:
      supplier: {company: Leaf}
      products: [{title: Tea, stock: 4, sales: [1, 3], packSize: 12}, {title: Jam, stock: 90, sales: [1]}]
    mocks: {order: {result: {reference: P-1}}}
    expect: {output: [Order P-1 asks Leaf for 36 units.]}
  - name: a small order waits
    input: {supplier: {company: Leaf, minimumUnits: 50}, products: [{title: Tea, stock: 10, sales: [1]}]}
    expect: {output: ["Only 7 units are needed, so the order can wait."]}
