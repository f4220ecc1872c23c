"""Compares flowc's expressions with CPython 3.11's, in value and in the type of the exception.

Usage: python3.11 tests/differential/expressions.py FLOWC [SEED [COUNT]]
"""

import json
import subprocess
import sys
import tempfile
import unicodedata
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from expression_generator import Generator
from expression_oracle import TooLarge, evaluate
from pattern_generator import PatternGenerator

BATCH = 1000
ERRORS = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)

# Letters that Unicode has given a case, or a partner in the other case, since the version that CPython 3.11 has.
RECASED = "\u019b\u0264\u0295\u10fc\ua7d3\ua7d5\ua7f2\ua7f3\ua7f4\uab69"


@dataclass
class Case:
    source: str
    operands: list[Any]
    # The value and its repr, which tells 2 from 2.0 and shows the order of keys; or the name of the exception.
    expected: list[Any] | str


def answered(source: str, operands: list[Any]) -> Case:
    try:
        value = evaluate(source, operands)
    except ERRORS as error:
        return Case(source, operands, "ValueError" if isinstance(error, ValueError) else type(error).__name__)
    if "inf%" in repr(value):
        # The format `%` multiplies by 100, and that result is outside the finite floats.
        return Case(source, operands, "OverflowError")
    return Case(source, operands, [value, repr(value)])


def random_cases(generator: Generator | PatternGenerator, count: int) -> Iterator[Case]:
    while count > 0:
        try:
            yield answered(*generator.case())
        except TooLarge:
            continue
        count -= 1


def unicode_cases() -> Iterator[Case]:
    """Every letter that has a case or is a number, a space or a control, and a sample of the others."""
    letters = []
    for letter in map(chr, range(sys.maxunicode + 1)):
        category = unicodedata.category(letter)
        is_plain = category in ("Lo", "So", "Co") and letter.upper() == letter.lower() and not letter.islower()
        if category not in ("Cn", "Cs") and letter not in RECASED and not (is_plain and ord(letter) % 97):
            letters.append(letter)
    for start in range(0, len(letters), 50):
        operands = ["".join(letters[start : start + 50])]
        yield answered("[[c.upper(), c.lower(), (c + 'a').title(), c.isdigit(), c.strip()] for c in v[0]]", operands)
        yield answered("[v[0].splitlines(), re.escape(v[0])]", operands)
        yield answered(r"[re.findall(pattern, v[0]) for pattern in [r'\w', r'\d', r'\s', '(?i)[a-zà-ÿ]']]", operands)
    yield answered("[int(c) for c in v[0]]", ["".join(filter(str.isdecimal, letters))])


def flow(cases: list[Case]) -> dict[str, Any]:
    """A flow that leaves the answer to case N under the key `aN`."""
    nodes: dict[str, Any] = {"start": {"type": "start", "label": "Main", "input": [{"name": "operands"}], "next": "e0"}}
    for at, case in enumerate(cases):
        answer, after = f"dictionary.a{at}", f"e{at + 1}"
        sets = {"v": f"{{{{ dictionary.operands[{at}] }}}}", "it": f"{{{{ {case.source} }}}}"}
        sets[answer] = "{{ [it, f'{it!r}'] }}"
        nodes[f"e{at}"] = {"type": "var", "set": sets, "next": after, "onError": f"h{at}"}
        nodes[f"h{at}"] = {"type": "var", "set": {answer: "{{ exc.type }}"}, "next": after}
    nodes[f"e{len(cases)}"] = {"type": "end"}
    return {"nodes": nodes}


def same_value(found: Any, expected: Any) -> bool:
    """flowc writes a whole float as JavaScript does, with no point and maybe with zeros for its last digits."""
    if isinstance(expected, float):
        return type(found) in (int, float) and float(found) == expected
    if isinstance(expected, list) and isinstance(found, list):
        return len(found) == len(expected) and all(map(same_value, found, expected))
    if isinstance(expected, dict) and isinstance(found, dict):
        return same_value([*map(list, found.items())], [*map(list, expected.items())])
    return type(found) is type(expected) and bool(found == expected)


def differences(flowc: str, cases: list[Case]) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "cases.flow.json")
        path.write_text(json.dumps(flow(cases), indent=1), encoding="utf-8")
        operands = json.dumps({"operands": [case.operands for case in cases]})
        command = [flowc, "run", str(path), "--input", "-"]
        run = subprocess.run(command, input=operands, capture_output=True, encoding="utf-8", check=False)
    if run.returncode != 0:
        return [f"a batch did not run:\n{run.stderr[:3000]}"]
    answers = json.loads(run.stdout)["dictionary"]
    return [
        f"{case.source}\n  v       {case.operands!a}\n  CPython {case.expected!a}\n  flowc   {answers[f'a{at}']!a}"
        for at, case in enumerate(cases)
        if not same_value(answers[f"a{at}"], case.expected)
    ]


def main(flowc: str, seed: str = "1", count: str = "15000") -> int:
    if sys.version_info[:2] != (3, 11):
        sys.exit("this needs CPython 3.11, whose results the language follows")
    cases = [*random_cases(Generator(int(seed)), int(count)), *unicode_cases()]
    cases += random_cases(PatternGenerator(int(seed)), int(count) // 3)
    batches = [cases[start : start + BATCH] for start in range(0, len(cases), BATCH)]
    with ThreadPoolExecutor(2) as pool:
        found = [each for batch in pool.map(lambda batch: differences(flowc, batch), batches) for each in batch]
    for difference in sorted(found, key=len)[:30]:
        print(difference)
    failing = sum(isinstance(case.expected, str) for case in cases)
    print(f"expressions: {len(cases)} compared with CPython, of which {failing} raise; {len(found)} differ")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
