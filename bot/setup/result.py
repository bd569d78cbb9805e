"""What came of trying one thing, and trying many side by side."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from config.errors import SetupError, Unavailable
from tools.base import Context
from tools.observation import CheckFailed, Observation, Value
from tools.phrases import cause

State = Literal["ok", "warning", "failed", "skipped"]


class Result(Value):
    name: str = ""
    """Empty for the trial's own name."""
    status: State
    detail: str
    remedy: str = ""


Attempt = Callable[[Context], Result]
"""Blocking, as a tool is."""


@dataclass(frozen=True)
class Trial:
    name: str
    run: Callable[[], Awaitable[Sequence[Result]]]
    seconds: float
    remedy: str
    """For a failure that brings none of its own."""


def ok(detail: str, name: str = "") -> Result:
    return Result(name=name, status="ok", detail=detail)


def warning(detail: str, remedy: str = "", name: str = "") -> Result:
    return Result(name=name, status="warning", detail=detail, remedy=remedy)


def failed(detail: str, remedy: str = "", name: str = "") -> Result:
    return Result(name=name, status="failed", detail=detail, remedy=remedy)


def skipped(detail: str, remedy: str = "", name: str = "") -> Result:
    return Result(name=name, status="skipped", detail=detail, remedy=remedy)


def explained(error: Exception, name: str = "") -> Result:
    """Our errors give the cause, and then the remedy as their last sentence."""
    if isinstance(error, CheckFailed):
        return failed(f"It could not be read: {error}.", error.remedy, name)
    why, _, remedy = str(error).rpartition(". ")
    return failed(f"{why}.", remedy, name) if why else failed(remedy, name=name)


def seen_to_fail(seen: Observation) -> Result:
    """A tool's failure gives its first gap, and then the remedy."""
    why = f"Could not check {seen.gaps[0]}."
    if seen.finding.startswith(why):
        return failed(why, seen.finding.removeprefix(why).strip())
    return failed(seen.finding)


async def try_all(trials: Sequence[Trial]) -> list[Result]:
    return [result for found in await asyncio.gather(*map(_try, trials)) for result in found]


async def _try(trial: Trial) -> list[Result]:
    try:
        async with asyncio.timeout(trial.seconds):
            results = await trial.run()
    except TimeoutError:
        results = [failed(f"No answer within {trial.seconds:.3g} s.")]
    except (SetupError, Unavailable, CheckFailed) as error:
        results = [explained(error)]
    except Exception as error:  # one trial's crash must not hide the others
        results = [failed(f"{type(error).__name__}: {cause(error)}.")]
    return [
        each.model_copy(
            update={
                "name": each.name or trial.name,
                "remedy": each.remedy or (trial.remedy if each.status == "failed" else ""),
            }
        )
        for each in results
    ]
