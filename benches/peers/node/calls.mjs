import { eachInput } from "./each-input.mjs";

function budget(people, depth, rate = 90) {
  return people > 8 ? people * rate + 500 - depth * 10 : people * rate;
}

function cost(team, depth) {
  let total = budget(team.people, depth);
  for (const part of team.teams) total += cost(part, depth + 1);
  return total;
}

export const prepare = eachInput(({ company }) => cost(company, 0));
