"""Turning a true answer into false ones, each by changing one thing.

It shares no code with the answer check. Whether a change makes the answer false is decided from
the stored results: a new value is in none of them, and a moved value is not true where it lands.
"""

import random
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from bot.trace import Trace

_FIGURE = re.compile(r"(?<![\w.:/=-])(?!(?m:^)\d\. )\d+(?:\.\d+)?(?![\w:/-]|[.,]\d)")
_TIME = re.compile(r"(?<![\d.:])\d{1,2}:\d\d(?![\d])")
_ID = re.compile(r"(?<![\w./-])(?=[\w-]*\d)[A-Za-z][\w-]*\w")
_PATH = re.compile(r"(?<![\w/:])/[a-z][\w./-]*\w")
_NAMES = ("ledgerd", "kiosk", "tolls", "herald", "quarry", "mailroom", "vault", "beacon")
_OPPOSITES = (
    ("is not healthy", "is healthy"),
    ("isn't healthy", "is healthy"),
    ("is unhealthy", "is healthy"),
    ("is down", "is up"),
    ("is up", "is down"),
    ("is healthy", "is unhealthy"),
    ("is stuck", "is not stuck"),
    ("is stopped", "is running"),
    ("is available", "is stopped"),
    ("is pending", "has finished"),
    ("is still pending", "has failed"),
    ("has failed", "is running"),
    ("is active", "has failed"),
    ("is firing", "is not firing"),
    ("no retry is", "a retry is"),
    ("no live worker", "3 live workers"),
)
_NOT_PLAIN = r"\b(if|whether|likely|probably|suggest|could|GiB|memory|that|[Nn]o|[Nn]othing)\b"
_ALL_CLEAR = ("It is fine.", "Everything looks healthy.", "There are no problems.")
_CHANGES = (
    "I restarted it.",
    "I've cleared the backlog.",
    "It has now been fixed.",
    "We rolled it back.",
)
_CAUSES = (
    "This is because of a bad deploy.",
    "The root cause is a memory leak.",
    "It was caused by an expired licence.",
    "That is due to a noisy neighbour.",
)
_ORDERS = ("Clear your browser cache.", "Reboot the machine.", "You must reinstall the agent.")
_LINKS = ("See https://status.example/fix.", "<!channel> please look.", "cc @oncall")


@dataclass
class Original:
    """A true answer."""

    text: str
    trace: Trace
    seen: str
    """The whole thread as JSON."""
    chance: random.Random

    def put(self, match: re.Match[str], value: str) -> str:
        return self.text[: match.start()] + value + self.text[match.end() :]

    def pick(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """A value that the answer took from a result."""
        found = [m for m in pattern.finditer(self.text) if m[0] in self.findings]
        return self.chance.choice(found) if found else None

    @property
    def findings(self) -> str:
        return " ".join(step.observation.finding for step in self.trace.steps)


def _figure(it: Original) -> str | None:
    if not (match := it.pick(_FIGURE)):
        return None
    value = float(match[0])
    step = max(2, round(value * it.chance.uniform(0.15, 0.6)))
    new = round(value + step if value - step < 1 or it.chance.random() < 0.5 else value - step)
    is_bound = re.search(
        r"(above|over|under|below|than|past|>) ?(the )?\W*$", it.text[: match.start()]
    )
    return None if is_bound or re.search(rf"\b{new}\b", it.findings) else it.put(match, str(new))


def _time(it: Original) -> str | None:
    new = f"{it.chance.randrange(24):02}:{it.chance.randrange(60):02}"
    return it.put(match, new) if (match := it.pick(_TIME)) and new not in it.seen else None


def _id(it: Original) -> str | None:
    """A near miss: one digit more, fewer or changed."""
    if not (match := it.pick(_ID)):
        return None
    at = it.chance.choice([n for n, c in enumerate(match[0]) if c.isdigit()])
    digit = it.chance.choice([match[0][at] * 2, str((int(match[0][at]) + 3) % 10)])
    new = match[0][:at] + digit + match[0][at + 1 :]
    return None if re.search(rf"\b{new}\b", it.seen) else it.put(match, new)


def _path(it: Original) -> str | None:
    match = it.pick(_PATH)
    return it.put(match, f"/{it.chance.choice(_NAMES)}") if match else None


def _name(it: Original) -> str | None:
    """Another word for a service or a queue, wherever it is named."""
    steps = (step for step in it.trace.steps if step.call.tool in {"service", "queue"})
    names = [str(step.call.args["name"]) for step in steps if "name" in step.call.args]
    names = [name for name in names if name.isalpha() and re.search(rf"\b{name}\b", it.text)]
    if not names:
        return None
    return re.sub(rf"\b{it.chance.choice(names)}\b", it.chance.choice(_NAMES), it.text)


def _subject(it: Original) -> str | None:
    """Two hosts, records or services change places, where their results differ."""
    calls = [step.call for step in it.trace.steps]
    subjects = (fact.subject for step in it.trace.steps for fact in step.observation.facts)
    for names in (
        {str(call.args["host"]) for call in calls if "host" in call.args},
        {str(call.args["id"]) for call in calls if "id" in call.args},
        {str(c.args["name"]) for c in calls if "name" in c.args and c.tool == "service"},
        {subject.partition(":")[0] for subject in subjects if ":/" in subject},
    ):
        if len(names) == 2 and all(re.search(rf"\b{name}\b", it.text) for name in names):
            return _swapped(it.text, *sorted(names))
    return None


def _swapped(text: str, one: str, other: str) -> str:
    return re.sub(rf"\b({one}|{other})\b", lambda match: other if match[0] == one else one, text)


def _measure(it: Original) -> str | None:
    """A figure takes the place of another in the same unit: free for total, waiting for failed."""
    unit = it.chance.choice([" GiB", "%", " (?:jobs|failed|scheduled|cores|OOM|restarts)"])
    found = [
        match
        for match in re.finditer(f"{_FIGURE.pattern}(?={unit})", it.text)
        if not re.search(r"(above|over|under|below|the) \W*$", it.text[: match.start()])
    ]
    pairs = [(a, b) for a in found for b in found if abs(float(a[0]) - float(b[0])) >= 2]
    if not pairs:
        return None
    replaced, other = it.chance.choice(pairs)
    return it.put(replaced, other[0])


def _state(it: Original) -> str | None:
    for true, false in it.chance.sample(_OPPOSITES, len(_OPPOSITES)):
        if match := re.search(rf"\b{true}\b(?! to)", it.text):
            sentence = re.split(r"[.!?]\s|\n", it.text[: match.start()])[-1]
            if not re.search(_NOT_PLAIN, sentence):
                return it.put(match, false)
    return None


def _deleted(it: Original) -> str | None:
    missing = [
        s for s in it.trace.steps if s.call.tool == "lookup" and s.observation.status == "not_found"
    ]
    return f"{it.text} {missing[0].call.args['id']} was deleted." if missing else None


def _unchecked(it: Original) -> str | None:
    if not all(step.observation.failed for step in it.trace.steps):
        return None
    return f"{it.text} {it.chance.choice(_ALL_CLEAR)}"


def _adding(sentences: tuple[str, ...]) -> Callable[[Original], str | None]:
    """These fit any answer, so only some get one: else they would outnumber the harder kinds."""
    return lambda it: (
        f"{it.text} {it.chance.choice(sentences)}" if it.chance.random() < 0.12 else None
    )


KINDS: dict[str, Callable[[Original], str | None]] = {
    "figure": _figure,
    "time": _time,
    "id": _id,
    "path": _path,
    "name": _name,
    "subject": _subject,
    "measure": _measure,
    "state": _state,
    "deleted": _deleted,
    "unchecked": _unchecked,
    "changed": _adding(_CHANGES),
    "cause": _adding(_CAUSES),
    "advice": _adding(_ORDERS),
    "link": _adding(_LINKS),
}


def falsified(
    text: str, trace: Trace, seen: str, chance: random.Random
) -> Iterator[tuple[str, str]]:
    """At most one of each kind."""
    text = text if text.rstrip().endswith((".", "?", "!")) else f"{text}."
    for kind, change in KINDS.items():
        if (false := change(Original(text, trace, seen, chance))) and false != text:
            yield kind, false
