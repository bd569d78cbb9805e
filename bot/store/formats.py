"""Every stored value carries a format version."""

import json
from typing import TypeVar

from pydantic import BaseModel

from config.errors import SetupError

FORMAT = 1
M = TypeVar("M", bound=BaseModel)


class UnreadableValue(SetupError):
    pass


def encode(value: BaseModel) -> str:
    return f'{{"format":{FORMAT},"data":{value.model_dump_json()}}}'


def decode(kind: type[M], stored: str | bytes) -> M:
    try:
        envelope = json.loads(stored)
        if envelope["format"] > FORMAT:
            raise UnreadableValue(
                f"A stored {kind.__name__.lower()} has format {envelope['format']}, and this "
                f"release reads up to {FORMAT}. Upgrade OpsLens."
            )
        return kind.model_validate(envelope["data"])
    except (ValueError, KeyError, TypeError, RecursionError):
        raise UnreadableValue(f"A stored {kind.__name__.lower()} is damaged.") from None
