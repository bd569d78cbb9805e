"""How many true answers the answer check passes, and how many false ones it stops.

python -m benchmarks.answers [--show]

`--show` lists the wrong verdicts of the tuned set. The unseen set is a fair measure only while
nobody reads its own.
"""

import json
import random
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from benchmarks.falsify import falsified
from bot.agent import grounding
from bot.agent.markdown import plain
from bot.trace import Answer, Trace

FOLDER = Path(__file__).with_name("answer_sets")


@dataclass(frozen=True)
class Sample:
    case: str
    text: str
    fault: str = ""
    """How it is false; empty if it is true."""

    @cached_property
    def objections(self) -> list[str]:
        return grounding.objections(Answer(text=plain(self.text)), *cases()[self.case])

    @property
    def is_judged_rightly(self) -> bool:
        return bool(self.objections) == bool(self.fault)


@cache
def cases() -> dict[str, tuple[Trace, list[Trace]]]:
    """Each question's trace, and the earlier ones of its thread."""
    return {
        row["case"]: (Trace(**row["trace"]), [Trace(**each) for each in row["earlier"]])
        for row in _rows("cases")
    }


def written(name: str) -> list[Sample]:
    return [Sample(**row) for row in _rows(name)]


def generated(samples: list[Sample], seed: int = 1) -> Iterator[Sample]:
    """Only from true answers that pass, so that each is stopped for the thing that was changed."""
    chance = random.Random(seed)
    for sample in samples:
        if not sample.fault and not sample.objections:
            trace, earlier = cases()[sample.case]
            seen = " ".join(each.model_dump_json() for each in (trace, *earlier))
            for fault, text in falsified(sample.text, trace, seen, chance):
                yield Sample(sample.case, text, fault)


def _rows(name: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in (FOLDER / f"{name}.jsonl").read_text().splitlines()]


def _report(title: str, samples: list[Sample], *, show: bool) -> None:
    wrong = [sample for sample in samples if not sample.is_judged_rightly]
    right = len(samples) - len(wrong)
    kinds = Counter(sample.fault for sample in wrong if sample.fault).most_common()
    missed = f"; missed: {', '.join(f'{kind} {n}' for kind, n in kinds)}" if kinds else ""
    print(f"{title}: {right} of {len(samples)} ({right / len(samples):.1%}){missed}")
    for sample in wrong if show else ():
        print(f"  {sample.case} {sample.fault}: {sample.text!r} {sample.objections}")


def main() -> None:
    for name in ("tuned", "unseen"):
        samples = written(name)
        made = dict.fromkeys([*generated(samples, 1), *generated(samples, 2)])
        groups = {
            "true and passed": [sample for sample in samples if not sample.fault],
            "falsified and stopped": list(made),
            "written false and stopped": [sample for sample in samples if sample.fault],
        }
        for title, group in groups.items():
            _report(f"{name}, {title}", group, show=name == "tuned" and "--show" in sys.argv)


if __name__ == "__main__":
    main()
