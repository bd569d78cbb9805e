"""One investigation. The same Trace feeds the prompt, the posted record and the audit log.

These types are stored: see docs/state.md before changing one.
"""

from datetime import datetime
from typing import Literal, Protocol

from pydantic import BaseModel, Field, JsonValue

from bot.question import Question as Question
from bot.question import SlackMessage as SlackMessage
from bot.question import now as now
from tools.observation import Lead, Observation, Value

Outcome = Literal["answered", "partial", "no_tool", "refused"]
Declined = Literal["no_tool", "refused"]
ReasonerName = Literal["rules", "model"]

QUESTION_LIMIT = 8_000
CHECKER = 2
"""The answer check's version. Raise it when a change can alter a verdict."""


class Call(Value):
    tool: str
    args: dict[str, JsonValue]
    decision: str = ""

    def __str__(self) -> str:
        words = [str(v) if k == "check" else f"{k}={v}" for k, v in self.args.items()]
        return " ".join([self.tool, *words])

    def is_same(self, other: "Call") -> bool:
        return (self.tool, self.args) == (other.tool, other.args)

    def covers(self, other: "Call | Lead") -> bool:
        """Whether this call reads what `other` would."""
        if self.tool != other.tool:
            return False
        ours, theirs = self.args, other.args
        # Beside an id, the other arguments only say where to look for it.
        keys = ours.keys() & theirs.keys() if "id" in ours and "id" in theirs else {*ours, *theirs}
        return all(str(ours.get(key)) == str(theirs.get(key)) for key in keys)


class Step(Value):
    id: str
    call: Call
    observation: Observation
    observed_at: datetime
    calls_left: int


class Answer(Value):
    """What a reasoner would like to say. The supervisor decides whether it is said."""

    text: str
    evidence: tuple[str, ...] = ()
    declined: Declined | None = None
    gaps: tuple[str, ...] = ()


class Rejection(Value):
    text: str
    reason: str
    part: Literal["answer", "decision"] = "answer"


class Usage(BaseModel):
    calls: int = 0
    model_requests: int = 0
    tokens: int = 0
    seconds: float = 0


class Trace(BaseModel):
    question: Question
    reasoner: ReasonerName
    steps: list[Step] = []
    rejected: list[Rejection] = []
    outcome: Outcome = "partial"
    answer: str = ""
    not_checked: list[str] = []
    notes: list[str] = []
    """About the investigation itself: the model was down, or nothing could be recorded."""
    usage: Usage = Field(default_factory=Usage)
    model: str = ""
    """The model that was asked, and the protocol that it was last asked in."""
    wording: str = ""
    """The model's answer as it was accepted. Empty when the findings themselves were posted."""
    checker: int = 0
    """The version of the answer check that was in force."""
    remembered: list[str] = []
    """The ids of the thread's earlier traces, which the answer could draw on."""
    topic: str = ""
    """The earlier question that this one asks again, as "and in eu-west-1?" does."""
    zone: str = "UTC"
    """The zone of the times in its sentences."""

    @property
    def id(self) -> str:
        return self.question.id

    def has_tried(self, call: Call | Lead) -> bool:
        return any(step.call.covers(call) for step in self.steps)


class Watcher(Protocol):
    """Follows an investigation while it runs. It must be quick, and contain its own failures."""

    async def calling(self, step_id: str, call: Call) -> None:
        """Awaited before the call is made. `call` is redacted."""

    async def observed(self, step: Step) -> None: ...
