"""Reading `opslens.toml`, and saying exactly what is wrong with it."""

import difflib
import os
import re
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from config.errors import SetupError
from config.files import read_text
from config.settings import Settings

DEFAULT_FILE = Path("opslens.toml")
ANY_NAME = "NAME"

# Where a space at either end may be meant.
_VERBATIM = {"patterns", "key", "prefix"}
# What a line that TOML refuses may hold, and what to say. The line itself may hold a secret.
_SLIPS = {
    r"[\u2018\u2019\u201c\u201d\u201e]": 'It has curly quotes: use straight ones (").',
    r"[^\S \t]|[\u200b-\u200f\u2060\x00-\x08\x0e-\x1f]": (
        "It has an invisible character, such as a no-break space: type the line again."
    ),
    r'"[^"]*\\[^"\\]': "It has a backslash: put that value in single quotes.",
    r"=\s*(?:True|False|TRUE|FALSE|yes|no|on|off)\s*$": "Write true or false, in lower case.",
    r"^\s*```": "Remove the ``` lines that were copied with it.",
    r"^\s*(?:;|//)": "A comment starts with #.",
    r"^\s*(?:export\s+)?[A-Z][A-Z\d]*_[A-Z\d_]+\s*=": "Environment variables go in .env.",
    r"^\s*[\w.-]+\s*:": "Write key = value, not key: value.",
    r"=\s*\[?\s*(?!true\b|false\b)[A-Za-z/$~]": "Put text in double quotes.",
    r"=\s*\d+(?:[,%]|\s*[A-Za-z%])": "Write a number without a comma or a unit.",
}


def load_settings(path: Path | None) -> Settings:
    """A file that was named must exist; the default one need not."""
    if path is None and not DEFAULT_FILE.exists():
        return Settings()
    path = path or DEFAULT_FILE
    text = read_text(path)
    try:
        data = _expand(tomllib.loads(text), ())
        return Settings.model_validate(data, context={"folder": path.absolute().parent})
    except tomllib.TOMLDecodeError as error:
        raise SetupError(f"{path}: not valid TOML: {error}.{_hint(text, str(error))}") from None
    except RecursionError:
        raise SetupError(f"{path}: its lists or tables are nested too deeply.") from None
    except _Unset as error:
        raise SetupError(f"{path}: {error}") from None
    except ValidationError as error:
        # A misspelt key also makes the right one missing, so it goes first.
        problems = sorted(error.errors(), key=lambda e: e["type"] != "extra_forbidden")
        raise SetupError("\n".join(f"{path}: {_explain(p)}" for p in problems)) from None


def _hint(text: str, error: str) -> str:
    if "twice" in error or "overwrite" in error:
        return " That table or key is given twice: keep one."
    number = re.search(r"at line (\d+)", error)
    line = text.rstrip("\n").split("\n")[-1] if not number else text.split("\n")[int(number[1]) - 1]
    return next((f" {hint}" for slip, hint in _SLIPS.items() if re.search(slip, line[:1000])), "")


class _Unset(Exception):
    pass


def _expand(value: Any, location: tuple[str, ...]) -> Any:
    """Replace each `${NAME}` with that environment variable, and trim what a paste leaves."""

    def variable(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise _Unset(
                f"{'.'.join(location)}: {match[1]} is not set. Export it, or add it to .env."
            )
        return os.environ[match[1]].rstrip("\r\n")

    if isinstance(value, dict):
        return {key: _expand(item, (*location, key)) for key, item in value.items()}
    if isinstance(value, list):
        return [_expand(item, location) for item in value]
    if not isinstance(value, str):
        return value
    value = re.sub(r"\$\{(\w+)\}", variable, value)
    return value if location[-1] in _VERBATIM else value.strip()


def _explain(problem: ErrorDetails) -> str:
    location = [part for part in problem["loc"] if isinstance(part, str)]
    match problem["type"]:
        case "extra_forbidden":
            message = _unknown(location[-1], location[:-1])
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


def _unknown(key: str, location: Sequence[str]) -> str:
    tables = dict(_tables(Settings, ()))
    [valid] = [keys for heading, keys in tables.items() if _is_at(heading, location)]
    nearest = difflib.get_close_matches(key.lower(), valid, n=1, cutoff=0)[0]
    said = f"unknown key. The nearest valid key is {nearest} (valid here: {', '.join(valid)})"
    homes = [
        f"under [{'.'.join(heading)}]" if heading else "above the first table"
        for heading, keys in tables.items()
        if key in keys
    ]
    return f"{said}. Is a heading missing? {key} is valid {' or '.join(homes)}" if homes else said


def _is_at(heading: Sequence[str], location: Sequence[str]) -> bool:
    return len(heading) == len(location) and all(
        ours in {ANY_NAME, theirs} for ours, theirs in zip(heading, location, strict=True)
    )


def _tables(kind: Any, heading: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], list[str]]]:
    """Each table's heading, with its keys."""
    if get_origin(kind) is dict:
        yield from _tables(get_args(kind)[1], (*heading, ANY_NAME))
    elif type(None) in get_args(kind):
        yield from _tables(get_args(kind)[0], heading)
    elif isinstance(kind, type) and issubclass(kind, BaseModel):
        yield heading, list(kind.model_fields)
        for key, field in kind.model_fields.items():
            yield from _tables(field.annotation, (*heading, key))
