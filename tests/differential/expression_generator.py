"""Random expressions. A form such as `len(«text»)` has holes, each filled with an operand or form of that kind."""

import json
import math
import random
import re
import struct
from collections.abc import Callable
from typing import Any

INTEGERS = [0, 1, -1, 2, 3, -7, 10, 15, 25, 97, 250, -1250, 1234567, 2**31, 2**32 + 1, 3037000500, 2**53, 2**53 + 1]
INTEGERS += [-(2**53) - 1, 5 * 10**18, 2**62, 2**63 - 1, -(2**63), -(2**63) + 1, True, False]
INTEGERS += [2**63, -(2**63) - 1, 2**64 + 1, 10**22, -(10**45) - 7]
FLOATS = [0.0, -0.0, 1.0, -1.0, 0.5, 1.5, 2.5, -2.5, 0.1, 0.125, 2.675, 1.005, 0.285, -0.004, 5.0, 50.0, 25.0, 99.995]
FLOATS += [1234567.891, 999999.5, 1e-4, 9.9999e-5, 1e-7, 1e15, 1e16, 1e21, 1e22, 5e22, 2.0**53, 2.0**63, -(2.0**63)]
FLOATS += [1e300, 1.7976931348623157e308, 5e-324, 2.0**-25]
LETTERS = [*"aaabbAB  ,,-1'\"\\\n\r\t_", *"éßİǆΣσς世😀²٣\u0301\u00a0\u2028\u0085\u200b\x00\x0b\x1c\x1f\x7f", "\r\n"]
TEXTS = ["", "a", "b", "ab", "aa", " ", ",", "a,b,,c", " Hello,  World ", "they're ΟΔΟΣ", "one\ntwo\r\n", "12", "٣²"]
NUMERALS = ["0", "00", "010", "0_0", "7", "ff", "z", "0x", "0x1F", "0b11", "0o17", "0b1", "_", "__", ".", ".5", "-"]
NUMERALS += ["+", "e", "e3", "E-2", "e400", "inf", "nan", "Infinity", "٣", "１", "²"]
NUMERALS += ["1", "12", "1_000", "9223372036854775807", "9223372036854775808", " ", "\n", "\u00a0", "\x1c", "5"]
JSON_TEXTS = ["", "-0", "-0.0", "1E2", "01", "1.", "NaN", "1e999", "[1,]", '{"a":1,"b":2,"a":3}', " [ ] ", "\ufeff1"]
JSON_TEXTS += ['"\\ud83d\\ude00"', '"\n"', "{'a': 1}", "9223372036854775808", "-9223372036854775808", "true false"]
KEYS = ["a", "b", "name", "", "É", "a key of more than sixteen bytes"]
MISFITS: list[Any] = [None, True, 0, 2, -1, 1.5, "", "a", "ab", [], [1], ["a", 2], [["a", 1]], {}, {"a": 1}]

FORMS = {
    "int": """
        «int» + «int» ; «int» - «int» ; «int» * «int» ; «int» // «int» ; «int» % «int» ; «int» ** «small» ; -«int»
        +«int» ; «small» ** «int» ; len(«iterable») ; int(«number») ; int(«numeral») ; int(«numeral», «base») ; int()
        int(«numeral», base=«base») ; abs(«int») ; round(«number») ; round(«int», «places») ; sum(«ints»)
        sum(«ints», «int») ; sum(x * x for x in «ints») ; min(«ints») ; max(«ints», default=«int») ; «ints»[«small»]
        max(«ints», key=abs) ; min(«int», «int», key=abs) ; «text».find(«part»«bounds») ; «text».count(«part»«bounds»)
        «text».index(«part»«bounds») ; «list».count(«any») ; «ints».index(«small»«bounds») ; «ints».count(«small»)
    """,
    "float": """
        «float» + «number» ; «number» - «float» ; «float» * «number» ; «number» / «number» ; «int» / «int»
        «float» // «number» ; «number» % «float» ; «number» ** «float» ; «float» ** «small» ; -«float» ; abs(«float»)
        float(«number») ; float(«numeral») ; float() ; float(str(«float»)) ; round(«float», «places»)
        round(«float», «small») ; round(«float», ndigits=«places») ; round(«float», None) ; sum(«numbers»)
        sum(«numbers», start=«number») ; min(«number», «number») ; max(«number», «number», «number») ; max(«numbers»)
    """,
    "bool": """
        «number» «order» «number» ; «text» «order» «text» ; «ints» «order» «ints» ; «any» == «any» ; «any» != «any»
        «small» «order» «small» «order» «number» ; «part» in «text» ; «any» not in «list» ; «key» in «dict» ; not «any»
        «any» is None ; «any» is not None ; bool(«any») ; bool() ; any(«iterable») ; all(«iterable») ; «text».isdigit()
        «numeral».isdigit() ; any(1 / x > 0 for x in «ints») ; all(x % y for x in «ints» if x for y in «ints»)
        any([1 / x for x in «ints»]) ; all(any(y > x for y in «ints») for x in «ints») ; «bool» and «bool» or «bool»
        «text».startswith(«part»«bounds») ; «text».endswith(«part»«bounds») ; «text».startswith((«part», «part»))
        «text».endswith(«texts») ; not any(x < 0 for x in «ints») and «bool»
    """,
    "text": """
        «text» + «text» ; «text» * «small» ; «small» * «text» ; «text»[«small»] ; «text»[«slice»] ; str(«any») ; str()
        str(«float») ; «text».lower() ; «text».upper() ; «text».title() ; «text».strip() ; «text».lstrip()
        «text».rstrip(None) ; «text».strip(«text») ; «text».lstrip(«part») ; «text».rstrip(«part»)
        «part».join(«texts») ; «part».join(«text») ; «part».join(str(x) for x in «list»)
        «text».replace(«part», «part») ; «text».replace(«part», «text», «small») ; min(«texts») ; max(«text», «text»)
        max(«texts», key=len, default=«text») ; min(«texts», key=str.lower) ; json.dumps(«any»)
        json.dumps(«dict», sort_keys=«flag», ensure_ascii=«flag») ; json.dumps(«list», indent=«indent»)
        json.dumps(«dict», separators=(«=part», «=part»), indent=«indent») ; «format» ; «format» ; «format»
    """,
    "format": """
        f"{«=any»}" ; f"a{«=any»!r}{{b}}{«=any»!s}" ; f"{«=any»!r:«spec»}" ; f"{«=text»:«spec»}" ; f"{«=any»:«spec»}"
        f"{«=int»:«spec»}" ; f"{«=int»:«spec»}" ; f"{«=float»:«spec»}" ; f"{«=float»:«spec»}" ; f"{«=float»:«spec»}"
        f"{«=float»:{«=small»}.{«=small»}f}" ; f"{«=float» = }" ; f"{«=text»:>{«=small»}}"
    """,
    "ints": """
        «ints» + «ints» ; «ints» * «small» ; «ints»[«slice»] ; [«int», «int»] ; («int»,) ; range(«small»)
        range(«small», «small») ; range(«small», «small», «small») ; range(«int», «int», «int») ; sorted(«ints»)
        sorted(«ints», key=abs, reverse=«flag») ; reversed(«ints») ; [x + «int» for x in «ints» if x % 2]
        [x * y for x, y in zip(«ints», «ints»)] ; [i for i, (x, y) in enumerate(zip(«ints», «text»)) if x if y]
        [x for x in «ints» for x in range(x % 3)] ; sum([«ints», «ints»], [])
        sorted(«ints», key=lambda n: n % «small», reverse=«flag») ; [min(«ints», key=lambda n: abs(n - x), default=x) for x in «ints»]
    """,
    "numbers": "sorted(«numbers», reverse=«flag») ; [«number», «number»] ; [x / 3 for x in «numbers»] ; «ints»",
    "texts": """
        «text».split() ; «text».split(«part») ; «text».split(«part», «small») ; «text».split(None, «small»)
        «text».split(maxsplit=«small») ; «text».splitlines() ; «text».splitlines(«flag») ; list(«text») ; list(«dict»)
        «dict».keys() ; sorted(«texts») ; sorted(«text», reverse=True) ; sorted(«texts», key=len, reverse=«flag»)
        sorted(«texts», key=str.upper) ; reversed(«text») ; reversed(«dict») ; [x.strip() for x in «texts» if x]
        sorted(«texts», key=lambda text: (len(text) % 3, text), reverse=«flag») ; [max(«texts», key=lambda text: text[«slice»])]
        [sorted(d, key=d.get) for d in [{k: len(k) for k in «texts»}]][0]
    """,
    "list": """
        «ints» ; «texts» ; «numbers» ; [«any», «any»] ; list() ; list(«iterable») ; «list»[«slice»] ; «dict».values()
        «dict».items() ; enumerate(«iterable») ; enumerate(«iterable», start=«int») ; zip() ; zip(«iterable»)
        zip(«iterable», «iterable», «iterable») ; zip(«ints», «texts», strict=«flag») ; sorted(«=list», key=None)
        sorted(zip(«ints», «texts»)) ; sorted(«list», key=str) ; [[b, a] for a, b in «=list»]
    """,
    "dict": """
        {"a": «any», "b": «any», "a": «any»} ; {«key»: «any», «key»: «any»} ; dict() ; dict(«dict»)
        dict(«dict», a=«any», z=«any») ; dict(pairs=«any») ; dict(zip(«texts», «list»)) ; dict(«dict».items())
        {k: [x] for k, x in «dict».items() if k} ; {x: len(x) for x in «texts»} ; dict([«=texts»])
    """,
    "any": """
        «int» ; «float» ; «text» ; «bool» ; «list» ; «dict» ; «any» or «any» ; «any» and «any» ; «dict»[«key»]
        «any» if «any» else «any» ; «=dict».a ; «dict».get(«key») ; «dict».get(«key», «any») ; «list»[«small»]
        json.loads(«json») ; json.loads(json.dumps(«any»)) ; min(«=list», default=None) ; sum(«=list», «=any»)
        «=any» + «=any» ; «=any» * «=any» ; «=any» % «=any» ; «=any» «order» «=any» ; «=any» in «=any» ; «=any»[«=any»]
    """,
}
FORMS_OF = {kind: re.split(r" ; |\n\s*", forms.strip()) for kind, forms in FORMS.items()}
UNIONS = {"number": ["int", "float"], "iterable": ["list", "text", "dict"]}


class Generator:
    """Makes expressions that read their operands as `v[0]`, `v[1]` and so on, where no type checker sees them."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.operands: list[Any] = []

    def case(self) -> tuple[str, list[Any]]:
        self.operands = []
        kind = self.random.choice([*FORMS, "text", "int", "float", "format"])
        return self.form(kind, self.random.choice([0, 0, 0, 1, 1, 2, 3])), self.operands

    def form(self, kind: str, depth: int) -> str:
        return re.sub("«(.*?)»", lambda hole: self.fill(hole[1], depth), self.random.choice(FORMS_OF[kind]))

    def fill(self, kind: str, depth: int) -> str:
        """A hole written `«=kind»` is always an operand."""
        pick, chance = self.random.choice, self.random.random
        if kind == "order":
            return pick(["<", "<=", ">", ">=", "==", "!="])
        if kind == "spec":
            return self.spec()
        if kind == "bounds":
            return "".join(f", {self.fill('bound', 0)}" for _ in range(pick([0, 0, 1, 2])))
        if kind == "slice":
            return ":".join(pick(["", self.fill("bound", 0), self.fill("small", 0)]) for _ in range(pick([2, 3])))
        may_nest = not kind.startswith("=")
        kind = kind.removeprefix("=")
        kind = pick(UNIONS.get(kind, [kind]))
        if kind == "format" or may_nest and kind in FORMS and depth > 0 and chance() < 0.6:
            return f"({self.form(kind, depth - 1)})"
        if may_nest and chance() < 0.04:
            value = pick(MISFITS)
        else:
            value = self.value(kind)
            if may_nest and kind in ("int", "float", "text") and value != -(2**63) and chance() < 0.2:
                return f"({value!r})"
        self.operands.append(value)
        return f"v[{len(self.operands) - 1}]"

    def spec(self) -> str:
        def maybe(likelihood: float, *options: str) -> str:
            return self.random.choice(options) if self.random.random() < likelihood else ""

        return "".join([
            maybe(0.4, "<", ">", "^", "=", "*<", "é^", "0=", "0>", ">>", "_="),
            maybe(0.2, "+", "-", " "),
            maybe(0.07, "z"),
            maybe(0.15, "#"),
            maybe(0.2, "0"),
            maybe(0.5, "1", "4", "7", "8", "9", "12", "25"),
            maybe(0.25, ",", ",", "_"),
            maybe(0.45, ".0", ".1", ".2", ".2", ".3", ".6", ".17", ".40", ".1200"),
            maybe(0.7, *"sddbfffoxXneEFgggG%%"),
            maybe(0.02, ".", ",", "q", "ff"),
        ])  # fmt: skip

    def value(self, kind: str, depth: int = 2) -> Any:
        pick, between = self.random.choice, self.random.randint

        def several(kind: str) -> list[Any]:
            return [self.value(kind, depth - 1) for _ in range(pick([0, 1, 2, 3, 3, 5, 9]) if depth > 0 else 0)]

        makers: dict[str, Callable[[], Any]] = {
            "int": lambda: pick([pick(INTEGERS), between(-20, 20), between(-(2**63), 2**63 - 1) >> between(0, 60)]),
            "float": lambda: pick([pick(FLOATS), between(-99999, 99999) / pick([8, 10, 200, 1000]), self.any_float()]),
            "number": lambda: self.value(pick(["small", "int", "float"])),
            "small": lambda: between(-4, 7),
            "places": lambda: pick([between(-3, 4), between(-22, 22), between(-330, 330), pick(INTEGERS)]),
            "bound": lambda: pick([between(-6, 6), between(-14, 14), None, pick(INTEGERS)]),
            "base": lambda: pick([0, 0, 2, 8, 10, 16, 36, 1, 37]),
            "indent": lambda: pick([None, 0, 2, -1, "\t"]),
            "bool": lambda: pick([False, True]),
            "flag": lambda: pick([False, True]),
            "none": lambda: None,
            "text": lambda: pick([pick(TEXTS), "".join(self.random.choices(LETTERS, k=between(1, 12)))]),
            "part": lambda: pick([pick(TEXTS[:7]), pick(LETTERS)]),
            "key": lambda: pick(KEYS),
            "numeral": lambda: pick(["", "", "-"]) + "".join(self.random.choices(NUMERALS, k=between(1, 3))),
            "json": lambda: pick([pick(JSON_TEXTS), json.dumps(self.value("any"), ensure_ascii=False)]),
            "ints": lambda: several(pick(["small", "small", "int"])),
            "numbers": lambda: several("number"),
            "texts": lambda: several(pick(["text", "part"])),
            "list": lambda: several(pick(["any", "any", "ints", "texts"])),
            "dict": lambda: {pick(KEYS): item for item in several("any")},
            "any": lambda: self.value(pick(["none", "bool", "small", "int", "float", "text", "list", "dict"]), depth),
        }
        return makers[kind]()

    def any_float(self) -> float:
        number: float = struct.unpack("d", self.random.randbytes(8))[0]
        everyday = self.random.uniform(-1, 1) * 10 ** self.random.randint(-8, 20)
        return self.random.choice([number, everyday]) if math.isfinite(number) else everyday
