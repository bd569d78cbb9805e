"""What a tool returns. These types are stored in traces: see docs/state.md before changing one."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, JsonValue

Status = Literal["ok", "partial", "not_found", "denied", "timeout", "error", "refused"]
Failure = Literal["denied", "timeout", "error", "refused"]


class Value(BaseModel):
    model_config = ConfigDict(frozen=True, cache_strings="keys")  # or every id would be kept


class Fact(Value):
    subject: str
    name: str
    value: bool | int | float | str | None
    unit: str = ""


class Lead(Value):
    """A call worth making next."""

    tool: str
    args: dict[str, JsonValue]
    reason: str
    about: str
    """What stays unknown if it is not followed, as a noun phrase."""
    cues: tuple[str, ...] = ()
    """It bears only on a question with one of these words; with none, on any question."""
    replaces: bool = False
    """Its finding says all that an answer needs of the finding that led to it."""


class Caveat(Value):
    """A sentence to end an answer with, unless another finding matches the pattern `unless`."""

    text: str
    unless: str = ""


class Beyond(Value):
    """Something that the tool cannot see. It is a gap when the question has one of `cues`."""

    about: str
    cues: tuple[str, ...] = ()


class Observation(Value):
    status: Status
    source: str
    finding: str
    excerpt: str = ""
    """Lines for the record but not for the answer, such as a traceback or a table."""
    notable: bool = False
    """Something here needs a look, so a summary of many observations must not pass over it."""
    facts: tuple[Fact, ...] = ()
    leads: tuple[Lead, ...] = ()
    gaps: tuple[str, ...] = ()
    """What this call was meant to check and could not, each with the reason."""
    beyond: tuple[Beyond, ...] = ()
    caveat: Caveat | None = None
    shown: int | None = None
    total: int | None = None
    readings: dict[str, float] = {}
    """Figures to hand back to this tool later, in `Context.earlier`, so that it can give a rate."""

    @property
    def failed(self) -> bool:
        """Nothing was learned. `not_found` is a result, not a failure."""
        return self.status not in {"ok", "partial", "not_found"}


class CheckFailed(Exception):
    """Raised by a source that cannot be read. The tool turns it into a `failure`."""

    def __init__(self, status: Failure, cause: str, remedy: str = "") -> None:
        super().__init__(cause)
        self.status: Failure = status
        self.remedy = remedy


def failure(
    status: Failure, source: str, what: str, cause: str, remedy: str = "", *leads: Lead
) -> Observation:
    """A check that could not be made: one line, with the cause and the remedy."""
    cause = cause.rstrip(".")
    return Observation(
        status=status,
        source=source,
        finding=f"Could not check {what}: {cause}. {remedy}".rstrip(),
        gaps=(f"{what}: {cause}",),
        leads=leads,
    )


def facts(subject: str, **values: bool | int | float | str | None) -> list[Fact]:
    """Facts about one subject. A name that ends in a unit, such as `size_bytes`, gets that unit."""
    units = {"percent": "%", "bytes": "bytes", "seconds": "s"}
    return [
        Fact(subject=subject, name=name, value=value, unit=units.get(name.rpartition("_")[2], ""))
        for name, value in values.items()
        if value is not None
    ]
