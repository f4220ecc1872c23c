export function route(dictionary) {
  const { user, score, country } = dictionary;
  if (score > 25 && user.tier === "gold") dictionary.discount = 20;
  if (user.age < 18) dictionary.review = true;
  if (country === "DE" || country === "FR") dictionary.region = "europe";
  if (score >= 50) dictionary.greeting = `Well done ${user.name}, you have ${score} points`;
  if (user.tier !== "free" && user.age >= 30) dictionary.offer = `A ${user.tier} offer for ${country}`;
  return dictionary;
}

export function prepare(rows) {
  const results = [];
  function pass() {
    for (let index = 0; index < rows.length; index++) {
      const row = rows[index];
      results[index] = route({ user: { name: row[0], tier: row[1], age: row[2] }, score: row[3], country: row[4] });
    }
  }
  return { pass, output: () => results };
}
