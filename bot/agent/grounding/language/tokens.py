"""Text as words and values."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from tools.cues import any_of

Kind = Literal["word", "name", "path", "number", "time", "date", "link", "mark"]
Unit = Literal["", "%", "bytes", "s"]


@dataclass(frozen=True)
class Amount:
    values: tuple[float, ...]
    """In the base unit. There are two where GB may mean GiB."""
    unit: Unit = ""
    place: float = 0
    """The worth of its last digit."""

    @property
    def value(self) -> float:
        return self.values[0]


@dataclass(frozen=True)
class Token:
    kind: Kind
    text: str
    """In lower case. A time is `14:05` and any zone; a date is ISO, with `.` for what it lacks."""
    raw: str
    start: int
    end: int
    amount: Amount | None = None
    quoted: bool = False
    in_code: bool = False

    @property
    def unit(self) -> Unit:
        return self.amount.unit if self.amount else ""


_SECONDS = {
    "microseconds": 1e-6,
    "ms msec millisecond milliseconds": 0.001,
    "s sec secs second seconds": 1,
    "m min mins minute minutes": 60,
    "h hr hrs hour hours": 3600,
    "d day days": 86400,
    "week weeks": 604800,
    "month months": 2_629_800,
    "year years": 31_557_600,
}
_BYTES = (  # by the power of 1,024
    "b byte bytes",
    "kb kib kilobytes",
    "mb mib megabytes megs",
    "g gb gib gigabytes gigs gig",
    "tb tib terabytes",
    "pb pib",
)
_UNITS: dict[str, tuple[Unit, tuple[float, ...]]] = {
    **dict.fromkeys(("%", "percent", "per cent", "pct"), ("%", (1,))),
    **{name: ("s", (scale,)) for names, scale in _SECONDS.items() for name in names.split()},
    **{
        name: ("bytes", (1024**power, 1000**power))
        for power, names in enumerate(_BYTES)
        for name in names.split()
    },
    **dict.fromkeys(("x", "st", "nd", "rd", "th"), ("", (1,))),
    "k": ("", (1e3,)),
    "thousand": ("", (1e3,)),
    "million": ("", (1e6,)),
    "billion": ("", (1e9,)),
}
_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_SPELT = {word: n for n, word in enumerate(_SMALL.split())} | {
    word: 20 + 10 * n for n, word in enumerate(_TENS.split())
}
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?"
    r"|Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)\b"
)
_DAY = r"\d{1,2}(?:st|nd|rd|th)?\b(?!:)"
_WORDY = rf"{any_of(_SPELT)}\b"
_TOKEN = re.compile(
    rf"""
    (?P<bullet>(?m:^)[ ]*\d{{1,2}}[.)](?=[ ]))
    |(?P<link>\b[a-z][a-z+]{{1,15}}://[^\s"'`<>]*[^\s"'`<>.,;:)]|\bwww\.\S+|\bmailto:\S+
        |<[!@\#][^<>\s]*>?|(?<![\w.\]])@[A-Za-z][\w.-]*)
    |(?P<date>\b\d{{4}}-\d\d-\d\d(?:T(?=\d)|(?![\w-]))
        |\b(?:{_DAY}\ (?:of\ )?{_MONTH}|{_MONTH}\.?\ {_DAY})(?:,?\ \d{{4}}\b)?
        |\b{_MONTH}\ \d{{4}}\b)
    |(?P<time>(?<![\d.])(?:\d{{1,2}}:\d\d(?::\d\d(?:\.\d+)?)?(?!\d)(?i:\ ?[ap]\.?m\b)?
        |\b\d{{1,2}}(?i:\ ?[ap]\.?m\b)|\b(?i:noon|midday|midnight)\b)
        (?:Z|\+00:00|\ (?:UTC|GMT|[A-Z]{{1,3}}[SDE]?T)\b)?)
    |(?P<path>(?<![\w/%)])/(?:[\w.*@+~/-]*[\w*])?/?)
    |(?P<number>(?<![\w.])[x\u00d7]?(?P<digits>(?:\d{{1,3}}(?:,\d{{3}})+(?!\d)|\d+)(?:\.\d+)?
        |(?i:(?:a(?=\ (?:hundred|thousand|dozen))|half(?:\ an?)?(?=\ (?:hour|minute|day))
            |{_WORDY})
            (?:[ -]?(?:hundred|dozen)\b(?:\ and(?=\ {_WORDY}))?
            |(?:(?<=ty)|(?<=and)|(?<=red))[ -]{_WORDY})*))
        (?:(?:\ more)?[ -]?(?P<unit>(?i:{any_of(_UNITS)}))(?![\w'])
            |(?![\w%]|\.\w|-(?=\w*\d\w*[-a-zA-Z]))))
    |(?P<word>\w+(?:(?:[.@-]|'(?!s\b))\w+)*)
    |(?P<mark>'s\b|[.!?]+(?=[\s"')]|$)|[\n,;:()"`•=<>~≈→—–]|(?<=\s)-(?=\s))
    """,  # noqa: RUF001 - both dashes are meant
    re.VERBOSE,
)
_STRAIGHT = str.maketrans("\u2018\u2019\u201c\u201d\u00a0\u202f\u2011", "''\"\"  -")
_NAME = re.compile(r"\d|[._@]|[a-z][A-Z]")
_ABBREVIATIONS = {"e.g", "i.e", "a.k.a"}


def tokens(text: str) -> Iterator[Token]:
    quoted = in_code = False
    for match in _TOKEN.finditer(text.translate(_STRAIGHT)):
        raw = match[0]
        kind, canonical = _read(match)
        if raw == '"':
            quoted = not quoted
        elif raw == "\n":
            quoted = False
        elif raw == "`":
            in_code = not in_code
        amount = _amount(match) if kind == "number" else None
        yield Token(kind, canonical, raw, *match.span(), amount, quoted, in_code)


def amounts_in(text: str) -> list[Amount]:
    return [token.amount for token in tokens(text) if token.amount]


def without_quotes(text: str) -> str:
    """What a tool says itself, without what it quotes from a log or a document."""
    return re.sub(r'"[^"]*"', '""', text)


def _read(match: re.Match[str]) -> tuple[Kind, str]:
    lower = match[0].lower()
    if match["bullet"]:
        return "mark", "•"
    if match["time"]:
        return "time", _clock(lower)
    if match["date"]:
        return "date", _day(lower)
    if match["path"]:
        return "path", lower.rstrip("/") or "/"
    if match["word"]:
        return "name" if _NAME.search(match[0]) and lower not in _ABBREVIATIONS else "word", lower
    if match["number"]:
        return "number", lower
    return "link" if match["link"] else "mark", lower


def _amount(match: re.Match[str]) -> Amount:
    digits = match["digits"].lower().replace(",", "")
    value = float(digits) if digits[0].isdigit() else _spelt(digits)
    unit, scales = _UNITS.get((match["unit"] or "").casefold(), ("", (1,)))
    place = 10.0 ** -len(digits.partition(".")[2]) * scales[0]
    if digits.startswith("half"):
        place *= 0.1
    if match["unit"] == "M":  # as in 500M: a size, and not minutes
        return Amount((value * 2**20, value * 1e6), "bytes", 2**20)
    if match["unit"] == "s" and re.fullmatch(r"[45]\d\ds", match[0]):  # 503s are HTTP statuses
        return Amount((value,), "", 1)
    return Amount(tuple(value * scale for scale in scales), unit, place)


def _spelt(words: str) -> float:
    if words.startswith("half"):
        return 0.5
    total = 0
    for word in re.findall(r"[a-z]+", words):
        times = {"hundred": 100, "dozen": 12}.get(word)
        total = (total or 1) * times if times else total + _SPELT.get(word, 0)
    return total or float(words.strip() == "a")


def _clock(text: str) -> str:
    said = re.match(r"(\d+)(?::(\d\d))?[:\d.]* ?(?:([ap])\.?m\b)?|[a-z]+", text)
    assert said
    hour = int(said[1]) if said[1] else 0 if said[0] == "midnight" else 12
    if said[3]:
        hour = hour % 12 + (12 if said[3] == "p" else 0)
    zone = text[said.end() :].strip()
    if zone in {"z", "gmt", "+00:00"}:
        zone = "utc"
    return f"{hour:02}:{said[2] or '00'} {zone}".strip()


def _day(text: str) -> str:
    if text[:4].isdigit():
        return text[:10]
    month = next(n for n, name in enumerate(_MONTHS.split(), 1) if name in text)
    year, day = re.search(r"\d{4}", text), re.search(r"(?<!\d)\d{1,2}(?!\d)", text)
    return f"{year[0] if year else '....'}-{month:02}-{day[0].zfill(2) if day else '..'}"
