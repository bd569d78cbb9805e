"""What every kind of cloud resource reports. No other field of an AWS reply is passed on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from tools.cloud.client import Region


@dataclass(frozen=True)
class Resource:
    kind: str
    id: str
    region: str
    state: str
    serving: bool
    """Whether its state is the one in which it does its work."""
    type: str
    name: str = ""
    addresses: tuple[str, ...] = ()
    database: bool = False
    reason: str = ""

    @property
    def title(self) -> str:
        return f"{self.id} ({self.name})" if self.name else self.id

    def is_called(self, wanted: str) -> bool:
        return wanted.lower() in map(str.lower, (self.id, self.name, *self.addresses))


@dataclass(frozen=True)
class Check:
    text: str
    good: bool


@dataclass(frozen=True)
class Kind:
    name: str
    noun: str
    aliases: tuple[str, ...]
    list: Callable[[Region], Iterator[Resource]]
    namespace: str
    dimension: str
    """With `namespace`, where CloudWatch keeps its CPU."""
    checks: Callable[[Region, Sequence[Resource]], dict[str, Check]] | None = None
    """What AWS's own health checks say, by id."""
