flow: Route
description: Five rules that each may add one key to a customer's record.
nodes:
  main:
    type: start
    label: Main
    input:
      - {name: user, dataType: object}
      - {name: score, dataType: number}
      - {name: country, dataType: string}
    next: isLoyal

  isLoyal:
    type: condition
    expression: ${dictionary.score} > 25 && ${dictionary.user.tier} === "gold"
    onTrue: discount
    onFalse: isMinor
  discount:
    type: assignment
    pairs:
      discount: 20
    next: isMinor

  isMinor:
    type: condition
    expression: ${dictionary.user.age} < 18
    onTrue: review
    onFalse: isEuropean
  review:
    type: assignment
    pairs:
      review: true
    next: isEuropean

  isEuropean:
    type: condition
    expression: ${dictionary.country} === "DE" || ${dictionary.country} === "FR"
    onTrue: region
    onFalse: isLeading
  region:
    type: assignment
    pairs:
      region: europe
    next: isLeading

  isLeading:
    type: condition
    expression: ${dictionary.score} >= 50
    onTrue: greeting
    onFalse: isPaying
  greeting:
    type: assignment
    pairs:
      greeting: Well done ${dictionary.user.name}, you have ${dictionary.score} points
    next: isPaying

  isPaying:
    type: condition
    expression: ${dictionary.user.tier} !== "free" && ${dictionary.user.age} >= 30
    onTrue: offer
    onFalse: done
  offer:
    type: assignment
    pairs:
      offer: A ${dictionary.user.tier} offer for ${dictionary.country}
    next: done

  done: {type: end}
