"""What a lookup's backend returns or raises."""

from tools.observation import Failure

Scalar = bool | int | float | str | None
Records = list[dict[str, Scalar]]


class LookupFailed(Exception):
    def __init__(self, status: Failure, cause: str, remedy: str = "") -> None:
        super().__init__(cause)
        self.status = status
        self.remedy = remedy
