"""Random calls of the functions of `re`. Patterns and texts share a small alphabet, so that most patterns match."""

import random
from typing import Any

ATOMS = [*"aaabbB1 .-,}]é", r"\d", r"\w", r"\s", r"\W", r"\D", r"\S", r"\.", r"\n", r"\x61", r"\u00c9", r"\141", "ς", "{", "{1"]
ATOMS += ["[ab]", "[^a]", "[a-c1]", r"[\d\s]", r"[^\W\d]", "[]a]", "[a-]", "[A-Z]", "[à-ÿ]", r"[\b\]]", "[.$]", "#"]
ANCHORS = ["^", "$", r"\A", r"\Z", r"\b", r"\B"]
QUANTIFIERS = ["*", "*", "+", "+", "?", "?", "{2}", "{1,}", "{,2}", "{0,3}", "{1,2}", "{0}"]
GROUPS = ["(", "(", "(", "(?:", "(?:", "(?P<name>", "(?i:", "(?-i:", "(?s:"]
MISTAKES = ["(", ")", "[", "[b-a]", r"[\d-a]", "\\q", "a**", "a{2,1}", "(?z)", "(?P<1>a)", "^*", r"\xg", "|*", "(?#", "a(?i)"]
LETTERS = [*"aaaabbbAB11  \n\n.-,_éÉΣσς٣²世\u00a0"]
REPLACEMENTS = ["", "-", "-", r"\1", r"[\g<0>]", r"\g<1>0", r"\g<name>", r"\2\1", r"\n\\", r"\.", r"\0", r"\101", r"\q", "\\", r"\g<"]
FLAGS = ["", "", "", "", "re.I", "re.M", "re.S", "re.X", "re.A", "re.IGNORECASE | re.MULTILINE", "re.A | re.I"]


class PatternGenerator:
    """Makes calls that read the pattern, the text and the replacement as `v[0]`, `v[1]` and `v[2]`."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)

    def case(self) -> tuple[str, list[Any]]:
        pick = self.random.choice
        flags, count = pick(FLAGS), pick([0, 0, 0, 1, 2, -1])
        calls = ["search(v[0], v[1]", "fullmatch(v[0], v[1]", "findall(v[0], v[1]", f"split(v[0], v[1], {count}"]
        call = pick([*calls, f"sub(v[0], v[2], v[1], count={count}"]) + (f", flags={flags}" if flags else "")
        pattern = pick(["", "", "", "", "(?i)", "(?ms)"]) + self.alternatives(pick([0, 1, 2, 3]))
        text = "".join(self.random.choices(pick([LETTERS, ["a", "b"]]), k=self.random.randint(0, 8)))
        return f"re.{call})", [pattern, text, pick(REPLACEMENTS)]

    def alternatives(self, depth: int) -> str:
        pick = self.random.choice
        return "|".join("".join(self.item(depth) for _ in range(pick([0, 1, 1, 1, 2, 2, 3]))) for _ in range(pick([1, 1, 2])))

    def item(self, depth: int) -> str:
        pick, chance = self.random.choice, self.random.random
        if chance() < 0.1:
            return pick(MISTAKES if chance() < 0.1 else ANCHORS)
        is_group = depth > 0 and chance() < 0.5
        atom = f"{pick(GROUPS)}{self.alternatives(depth - 1)})" if is_group else pick(pick([ATOMS, ["a", "b"]]))
        # In verbose mode, a quantifier after a space would apply to the item before, and could make it possessive.
        return atom + (pick(QUANTIFIERS) + pick(["", "", "?"]) if atom != " " and chance() < 0.5 else "")
