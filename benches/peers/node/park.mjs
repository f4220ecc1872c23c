function* run(dictionary) {
  const content = `Answer ${dictionary.customer.name} about ${dictionary.subject}.`;
  dictionary.answer = yield { model: "gpt-4.1-mini", messages: [{ role: "user", content }] };
  return dictionary;
}

export function prepare({ state, runs }) {
  const parked = [];
  function pass() {
    for (let index = 0; index < runs; index++) {
      const steps = run(JSON.parse(state.replaceAll("#", index + 1)));
      parked[index] = { steps, request: steps.next().value };
    }
  }
  const finish = ({ steps, request }) => steps.next(request.messages[0].content).value;
  return { pass, output: () => [finish(parked[0]), finish(parked.at(-1))] };
}
