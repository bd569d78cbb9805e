"""The only way to a tool: permission, arguments, repeats, a deadline, and redaction."""

import asyncio
import logging
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from functools import partial
from typing import Protocol

from pydantic import ValidationError

from bot.agent.redaction import MASK, Redactor
from bot.trace import Call
from tools.base import Args, Context, Tool
from tools.observation import Observation, failure
from tools.phrases import cause, clip, series
from tools.threads import in_background

FINDING_LIMIT = 2_000
EXCERPT_LIMIT = 1_500
FACT_LIMIT = 150
GAP_LIMIT = 10
SUPERVISOR = "supervisor"

logger = logging.getLogger(__name__)


class Memory(Protocol):
    """Where a tool's readings are kept between questions."""

    async def add(self, tool: str, values: Mapping[str, float]) -> None: ...

    async def earlier(self, tool: str) -> Mapping[str, Sequence[tuple[datetime, float]]]: ...


@dataclass(frozen=True)
class Admitted:
    call: Call
    tool: Tool
    args: Args


@dataclass(frozen=True)
class Refused:
    call: Call
    observation: Observation


@dataclass(frozen=True)
class Gate:
    tools: Mapping[str, Tool]
    permitted: Collection[str]
    redactor: Redactor
    zone: tzinfo
    memory: Memory
    shared: bool

    def forbids(self, call: Call) -> bool:
        return call.tool in self.tools and call.tool not in self.permitted

    def admit(self, call: Call, made: Sequence[Call]) -> Admitted | Refused:
        """A guard that crashes refuses."""
        try:
            return self._admit(call, made)
        except Exception as error:
            logger.debug("A guard failed", exc_info=True)
            return _refuse(call, f"The call could not be vetted ({type(error).__name__}).")

    def _admit(self, call: Call, made: Sequence[Call]) -> Admitted | Refused:
        offered = series(sorted(self.permitted)) or "none"
        if call.tool not in self.tools:
            return _refuse(call, f"There is no such tool. The tools are {offered}.")
        if self.forbids(call):
            return _refuse(call, f"The {call.tool} tool is not permitted here.")
        if MASK in str(call.args):  # "not found" would be the answer to something never asked
            return _refuse(call, "An argument was masked as a secret, so it cannot be looked for.")
        tool = self.tools[call.tool]
        try:
            args = tool.spec.args.model_validate(call.args)
        except ValidationError as error:
            wrong = "; ".join(
                ": ".join([*map(str, e["loc"]), e["msg"].removeprefix("Value error, ")])
                for e in error.errors()[:3]
            )
            valid = series(list(tool.spec.args.model_fields))
            return _refuse(call, f"Bad arguments ({wrong}). {call.tool} takes {valid}.")
        call = call.model_copy(update={"args": args.model_dump(mode="json", exclude_none=True)})
        if any(map(call.is_same, made)):
            return _refuse(call, "This call was made already; its result stands.")
        return Admitted(call, tool, args)

    async def run(self, verdict: Admitted | Refused, seconds: float) -> Observation:
        """A tool's failure is an observation. What comes back is masked, and bounded in size."""
        if isinstance(verdict, Refused):
            observation = verdict.observation
        else:
            observation = await self._observe(verdict, seconds)
        if observation.readings:
            await self.memory.add(verdict.call.tool, observation.readings)
        gaps = observation.gaps
        if len(gaps) > GAP_LIMIT:
            gaps = (*gaps[:GAP_LIMIT], f"{len(gaps) - GAP_LIMIT:,} more gaps of {verdict.call}")
        bounded = {"facts": observation.facts[:FACT_LIMIT], "gaps": gaps, "readings": {}}
        observation = self.redactor.model(observation.model_copy(update=bounded))
        return observation.model_copy(
            update={
                "finding": clip(" ".join(observation.finding.split()), FINDING_LIMIT),
                "excerpt": clip(observation.excerpt, EXCERPT_LIMIT),
            }
        )

    async def _observe(self, admitted: Admitted, seconds: float) -> Observation:
        call = admitted.call
        earlier = await self.memory.earlier(call.tool) if admitted.tool.spec.remembers else {}
        # The tool's own deadline is a little earlier, so that it can hand in what it has.
        context = Context(time.monotonic() + seconds * 0.9, self.zone, earlier, self.shared)
        running = in_background(partial(admitted.tool.run, admitted.args, context))
        try:
            async with asyncio.timeout(seconds):
                return await asyncio.wrap_future(running)
        except TimeoutError:
            remedy = "Check the source, or raise budget.seconds_per_call."
            return failure("timeout", call.tool, str(call), f"no answer in {seconds:.1f} s", remedy)
        except Exception as error:
            logger.debug("%s failed", call.tool, exc_info=True)
            return failure("error", call.tool, str(call), f"{type(error).__name__}: {cause(error)}")


def _refuse(call: Call, reason: str) -> Refused:
    return Refused(call, Observation(status="refused", source=SUPERVISOR, finding=reason))
