input: {product: a folding bicycle}
mocks:
  write: [{result: {slogan: A great bike.}}, {result: {slogan: Fold it. Take it.}}, {result: {slogan: It folds.}}]
cases:
  - name: the critic's advice reaches the next draft, and a good score ends the loop
    mocks:
      review: [{result: {score: 2, advice: Name a benefit.}}, {result: {score: 4}}]
    expect:
      findings: []
      result: {slogan: Fold it. Take it., score: 4, round: 2}
      requests:
        - {node: write}
        - {node: review}
        - {node: write, payload: {messages: [{role: user, content: {$contains: [A great bike., Name a benefit.]}}]}}
        - {node: review}

  - name: when the rounds run out the best draft wins
    mocks:
      review: [{result: {score: 1}}, {result: {score: 3}}, {result: {score: 2}}]
    expect:
      result: {slogan: Fold it. Take it., score: 3, round: 2}

  - name: the host can allow fewer rounds
    vars: {max_rounds: 1}
    mocks:
      review: {result: {score: 1}}
    expect:
      result: {slogan: A great bike., score: 1, round: 1}
      requests: [{node: write}, {node: review}]

  - name: a score off the scale costs one round
    mocks:
      review: [{result: {score: 11}}, {result: {score: 5}}]
    expect:
      result: {slogan: Fold it. Take it., score: 5, round: 2}

  - name: the run fails when the model never answers
    mocks:
      write: {error: overloaded}
    expect:
      error: {type: Failure, message: No draft was reviewed in 3 rounds.}
