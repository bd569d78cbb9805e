"""Reading `opslens.toml`, and saying exactly what is wrong with it."""

import difflib
import os
import re
import tomllib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from config.errors import SetupError
from config.files import read_text
from config.settings import Settings

DEFAULT_FILE = Path("opslens.toml")


def load_settings(path: Path | None) -> Settings:
    """A file that was named must exist; the default one need not."""
    if path is None and not DEFAULT_FILE.exists():
        return Settings()
    path = path or DEFAULT_FILE
    try:
        data = _expand(tomllib.loads(read_text(path)), ())
        return Settings.model_validate(data, context={"folder": path.absolute().parent})
    except tomllib.TOMLDecodeError as error:
        raise SetupError(f"{path}: not valid TOML: {error}.") from None
    except _Unset as error:
        raise SetupError(f"{path}: {error}") from None
    except ValidationError as error:
        # A misspelt key also makes the right one missing, so it goes first.
        problems = sorted(error.errors(), key=lambda e: e["type"] != "extra_forbidden")
        raise SetupError("\n".join(f"{path}: {_explain(p)}" for p in problems)) from None


class _Unset(Exception):
    pass


def _expand(value: Any, location: tuple[str, ...]) -> Any:
    """Replace each `${NAME}` with that environment variable."""

    def variable(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise _Unset(
                f"{'.'.join(location)}: {match[1]} is not set. Export it, or add it to .env."
            )
        return os.environ[match[1]]

    if isinstance(value, dict):
        return {key: _expand(item, (*location, key)) for key, item in value.items()}
    if isinstance(value, list):
        return [_expand(item, location) for item in value]
    return re.sub(r"\$\{(\w+)\}", variable, value) if isinstance(value, str) else value


def _explain(problem: ErrorDetails) -> str:
    location = [part for part in problem["loc"] if isinstance(part, str)]
    match problem["type"]:
        case "extra_forbidden":
            valid = _keys_at(location[:-1])
            message = f"unknown key. The nearest valid key is {_nearest(location[-1], valid)}"
            message += f" (valid here: {', '.join(valid)})"
        case "missing":
            message = "is required"
        case "model_type" | "dict_type":
            message = f"must be a table, written [{'.'.join(location)}]"
        case "tuple_type":
            message = 'must be a list, written ["a", "b"]'
        case "literal_error":
            message = f"{problem['input']!r} is not one of {problem['ctx']['expected']}"
        case _:
            message = problem["msg"].removeprefix("Value error, ").replace("Input should", "must")
    return f"{'.'.join(location)}: {message}." if location else f"{message}."


def _nearest(key: str, valid: Iterable[str]) -> str:
    return difflib.get_close_matches(key.lower(), list(valid), n=1, cutoff=0)[0]


def _keys_at(location: Sequence[str]) -> list[str]:
    table: Any = Settings
    for part in location:
        if get_origin(table) is dict:
            table = get_args(table)[1]
            continue
        table = table.model_fields[part].annotation
        if type(None) in get_args(table):
            table = get_args(table)[0]
    assert issubclass(table, BaseModel)
    return list(table.model_fields)
