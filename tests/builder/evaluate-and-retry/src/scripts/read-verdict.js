export function exec() {
  dictionary.round += 1;
  const verdict = JSON.parse(dictionary.verdict);
  dictionary.passed = verdict.pass;
  dictionary.feedback = verdict.notes.why;
}
