"""The shape of `opslens.toml`."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

ToolName = Literal["disk", "service", "cloud", "queue", "lookup", "docs", "calculate"]

REGION = r"[a-z]{2}(?:-gov|-iso[a-z]?)?-(?:north|south|east|west|central){1,2}-\d"


def check_url(url: str, *schemes: str) -> str:
    """Raise ValueError unless `url` has one of `schemes`. Never repeats it: it may be a secret."""
    try:
        parts = urlsplit(url)
        parts.port  # noqa: B018 - parsed on access
    except ValueError:
        raise ValueError("is not a valid URL; check its host and port") from None
    if parts.scheme not in schemes:
        raise ValueError("must start with " + " or ".join(f"{s}://" for s in schemes))
    if not (parts.path if parts.scheme == "unix" else parts.hostname):
        raise ValueError("names no host")
    return url


def _region(name: str) -> str:
    if not re.fullmatch(r"[a-z]{2,4}(-[a-z]+)+-\d+", name):
        raise ValueError(f"{name!r} is not an AWS region name such as us-west-2")
    return name


Text = Annotated[str, Field(min_length=1)]
HttpUrl = Annotated[str, AfterValidator(lambda url: check_url(url, "http", "https"))]
RedisUrl = Annotated[str, AfterValidator(lambda url: check_url(url, "redis", "rediss", "unix"))]


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Model(Table):
    name: Text = "gpt-6.1-terra"
    protocol: Literal["auto", "responses", "chat"] = "auto"
    head_start: bool = False


class Budget(Table):
    calls_per_question: int = Field(10, ge=1)
    seconds_per_question: float = Field(120, gt=0)
    seconds_per_call: float = Field(10, gt=0)
    calls_per_thread: int = Field(50, ge=1)
    tokens_per_day: int = Field(2_000_000, ge=0)


class Channel(Table):
    tools: tuple[ToolName, ...] | None = None


class Slack(Table):
    channels: dict[str, Channel] = {}

    @field_validator("channels")
    @classmethod
    def _by_id(cls, channels: dict[str, Channel]) -> dict[str, Channel]:
        for key in channels:
            if not re.fullmatch(r"[CGD][A-Z0-9]+", key):
                raise ValueError(f"{key!r} is not a channel id; copy it from the channel's details")
        return channels


class Disk(Table):
    warn_percent: float = Field(80, ge=0, le=100)


class Service(Table):
    unit: Text | None = None
    process: Text | None = None
    url: HttpUrl | None = None


class Cloud(Table):
    regions: tuple[Annotated[str, AfterValidator(_region)], ...] = ()


class Queue(Table):
    kind: Literal["rq"] = "rq"
    url: RedisUrl
    name: Text | None = None
    prefix: Text | None = None


class Lookup(Table):
    description: str = ""
    database: Text
    sql: Text
    queue: Text | None = None

    @field_validator("database")
    @classmethod
    def _known_database(cls, url: str, info: ValidationInfo) -> str:
        scheme, _, rest = url.partition("://")
        backend = scheme.partition("+")[0]
        if backend not in {"sqlite", "postgresql", "postgres", "mysql", "mariadb"}:
            raise ValueError("must start with sqlite:///, postgresql:// or mysql://")
        if backend != "sqlite":
            return url
        if not rest.startswith("/") or rest == "/":
            raise ValueError("must name a file, as in sqlite:///orders.db")
        folder = Path(info.context["folder"]) if info.context else Path.cwd()
        return f"sqlite:///{folder / Path(rest[1:]).expanduser()}"

    @field_validator("sql")
    @classmethod
    def _binds_id(cls, sql: str) -> str:
        if re.search(r"""['"]%?:id%?['"]""", sql):
            raise ValueError("must not put :id in quotes; it is a bound parameter")
        if not re.search(r"(?<![:\w]):id\b", sql):
            raise ValueError("must use the parameter :id, as in: where id = :id")
        return sql


class Settings(Table):
    timezone: str = "UTC"
    local_host: bool = True
    model: Model = Model()
    budget: Budget = Budget()
    slack: Slack = Slack()
    disk: Disk = Disk()
    services: dict[str, Service] = {}
    cloud: Cloud | None = None
    queues: dict[str, Queue] = {}
    lookups: dict[str, Lookup] = {}

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            raise ValueError(f"{name!r} is not a time zone such as UTC or Europe/Berlin") from None
        return name

    @model_validator(mode="after")
    def _lookups_name_real_queues(self) -> Self:
        for name, lookup in self.lookups.items():
            if lookup.queue and lookup.queue not in self.queues:
                raise ValueError(
                    f"lookups.{name}.queue: there is no [queues.{lookup.queue}] table; "
                    f"configured queues: {', '.join(self.queues) or 'none'}"
                )
        return self
