"""The things that results are about, and what else each is called."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from bot.trace import Step
from config.settings import REGION


class Thing(NamedTuple):
    kind: str
    """Two things of one kind are rivals: what is true of one is not said of the other."""
    name: str


Things = Mapping[str, Thing]
"""By each name that they go by, in lower case."""

_NAME = r"(\w[\w.@-]*\w)"
_IN_FINDINGS = {
    "path": re.compile(
        r"(?<![\w/%):])(/(?:[\w.*@+~/-]*[\w*])?)(?= is | holds | \(| at |,|\.| and)"
    ),
    "region": re.compile(rf"\b({REGION})\b"),
    "queue": re.compile(rf"\b[Tt]he {_NAME} queue"),
    "service": re.compile(
        rf"\bUnit {_NAME}|(?<!\bis )\b{_NAME} \((?:pid |[\w.]+:\d)|\b{_NAME}\.service\b"
    ),
    "document": re.compile(r"(\w[\w.-]*\.(?:md|txt|rst))\b"),
}
_HOST = re.compile(rf"\b(?:[Oo]n|From) (?=[A-Za-z]){_NAME}(?=[,:.]| is | has | since | from |$)")
_ON_MOUNT = re.compile(r"(/\S+) is on (/\S*)\. ")
_KINDS = {"disk": "host", "lookup": "id", "docs": "document", "cloud": "resource"}


def things_in(steps: Iterable[Step]) -> dict[str, Thing]:
    things: dict[str, Thing] = {}
    for step in steps:
        for called, thing in _of(step):
            if re.fullmatch(r"[\w./*@+~-]+", called):
                things.setdefault(called.lower(), Thing(thing.kind, thing.name.lower()))
    for called, thing in list(things.items()):
        if thing.kind == "service":
            things.setdefault(f"{called}.service", thing)
    if root := things.get("/"):
        things.setdefault("root", root)
    return things


def _of(step: Step) -> list[tuple[str, Thing]]:
    """Each name with its thing. Where a name comes twice, the first holds."""
    tool, seen = step.call.tool, step.observation
    finding = re.sub(r'"[^"]*"', '""', seen.finding)
    found = [(path, Thing("path", mount)) for path, mount in _ON_MOUNT.findall(finding)]

    def add(kind: str, name: str) -> None:
        found.append((name, Thing(kind, name.removesuffix(".service"))))

    if tool in {"disk", "service"}:
        for host in _HOST.findall(finding):
            add("host", host)
    if tool == "calculate":
        return []
    summaries = {f.subject for f in seen.facts if f.name in {"total", "asked", "writes"}}
    for fact in seen.facts:
        if fact.subject in summaries:
            continue
        if tool == "cloud":
            kind = "alarm" if step.call.args.get("check") == "alarms" else "resource"
            add(kind, fact.subject)
            if fact.name in {"name", "address"}:
                found.append((str(fact.value), Thing(kind, fact.subject)))
        elif "/" in fact.subject and tool == "disk":
            add("path", fact.subject[fact.subject.index("/") :])
        else:
            add(_KINDS.get(tool, tool), fact.subject)
    if tool == "cloud":
        found += [
            (name, Thing("resource", id))
            for id, name in re.findall(rf"{_NAME} \({_NAME}\)", finding)
        ]
        for name in re.findall(rf"Utilization of {_NAME}", finding):
            add("resource", name)
    for kind, pattern in _IN_FINDINGS.items():
        if kind != "service" or tool == "service":
            for match in pattern.finditer(finding):
                add(kind, match[match.lastindex or 0])
    for region in _IN_FINDINGS["region"].findall(seen.source):
        add("region", region)
    named = {"id": _KINDS.get(tool, "id"), "name": tool, "host": "host", "path": "path"}
    for key, kind in named.items():
        value = str(step.call.args.get(key, ""))
        is_said = re.search(rf"(?<![\w-]){re.escape(value)}(?![\w-])", finding)
        if value and is_said and kind != "lookup" and not (key == "name" and value.isdigit()):
            add(kind, value)
    return found
