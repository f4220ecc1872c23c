function branch(parent) {
  const settings = Object.create(parent.settings);
  settings.retries += 2;
  const inherited = Object.create(parent);
  inherited.visits += 1;
  inherited.status = "reviewed";
  inherited.settings = settings;
  return { inheritDictionary: inherited };
}

function read({ visits, status, settings, document7 }) {
  return visits + status.length + settings.retries + settings.timeout + document7.length;
}

export function prepare({ parent, branches }) {
  let total;
  function pass() {
    const results = [];
    for (let index = 0; index < branches; index++) results.push(branch(parent));
    total = 0;
    for (const result of results) total += read(result.inheritDictionary);
  }
  return { pass, output: () => ({ branches: total, parent: read(parent) }) };
}
