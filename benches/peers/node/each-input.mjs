// Makes a workload whose pass calls `run` on each input and keeps the results.
export function eachInput(run) {
  return (inputs) => {
    const results = [];
    function pass() {
      for (let index = 0; index < inputs.length; index++) results[index] = run(inputs[index]);
    }
    return { pass, output: () => results };
  };
}
