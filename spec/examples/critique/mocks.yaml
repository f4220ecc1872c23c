write:
  - result: {slogan: A really great bicycle for everyone.}
  - result: {slogan: Ride to the train. Ride on it too.}
review:
  - result: {score: 2, advice: Say what folding is good for.}
  - result: {score: 5}
