# The first three keys are the guest's replies.
who: {result: Ann}
party: [{result: "Can I bring my dog?"}, {result: a few}, {result: "4"}]
when: {result: dinner}
question: {result: "Yes, dogs are welcome."}
reserve: {result: {reference: T-101}}
