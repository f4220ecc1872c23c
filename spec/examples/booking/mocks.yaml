# The guest's replies are mocked too. Remove the first three keys to give your own.
who: {result: Ann}
party: [{result: "Can I bring my dog?"}, {result: a few}, {result: "4"}]
when: {result: dinner}
question: {result: "Yes, dogs are welcome."}
reserve: {result: {reference: T-101}}
