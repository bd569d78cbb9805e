"""The settings in force, with nothing secret in them."""

import json
import os
import re
from typing import Any

from config.environment import secret_values
from config.settings import Settings

MASK = "[redacted]"
SHORTEST = 6  # below this, a variable's value is as likely to be there by chance

_SECRET_KEY = re.compile(r"headers|patterns|password|secret|(?:^|_)token$")
# A token can stand in the user, the path or the query, so only the host is kept.
_URL = re.compile(r"(?!sqlite:)([a-z][\w+]*://)(?:.*@)?([^/?#]*).*", re.IGNORECASE | re.DOTALL)
_SHELL = {"HOME", "PWD", "OLDPWD", "USER", "LOGNAME", "HOSTNAME", "TMPDIR", "TZ", "LANG", "_"}


def snapshot(settings: Settings) -> bytes:
    """`${NAME}` is long since expanded, so any variable's value is turned back into its name."""
    secrets = set(secret_values())
    names = {
        value: f"${{{name}}}"
        for name, raw in sorted(os.environ.items())
        if (value := raw.strip()) and name not in _SHELL
        if len(value) >= SHORTEST or value in secrets
    }
    known = re.compile("|".join(map(re.escape, sorted(names, key=len, reverse=True))) or "(?!)")

    def clean(value: Any, secret: bool = False) -> Any:
        if isinstance(value, dict):
            # The tables under `lookups` and the like have names of the user's choosing.
            return {key: clean(item, secret or _hides(key, item)) for key, item in value.items()}
        if isinstance(value, list):
            return [clean(item, secret) for item in value]
        if not isinstance(value, str):
            return value
        if secret:
            return MASK
        text = known.sub(lambda match: names[match[0]], value)
        if not (url := _URL.fullmatch(text)):
            return text
        # With an @ after a slash, nobody can say which part is the host.
        return url[1] + (MASK if re.search(r"://.*[/?#].*@", text, re.DOTALL) else url[2])

    data = clean(settings.model_dump(mode="json", exclude_none=True))
    return json.dumps({"format": 1, "data": data}, separators=(",", ":")).encode()


def _hides(key: str, value: Any) -> bool:
    return key == "headers" or (not isinstance(value, dict) and bool(_SECRET_KEY.search(key)))
