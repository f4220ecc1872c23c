cases:
  - name: greets by name
    message: Ada
    expect:
      output: ["Hello, Ada!"]

  - name: asks who is there
    expect:
      output: [Hello! Who is there?]
