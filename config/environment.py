"""Environment variables, also read from `.env`. Secrets come only from here."""

import io
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from config.errors import SetupError
from config.files import read_text
from config.table import check_url

SENTINEL = ("redis+sentinel://", "rediss+sentinel://")


@dataclass(frozen=True)
class Environment:
    data_dir: Path
    cache_dir: Path
    config: Path | None = None
    model: str | None = None
    no_download: bool = False
    redis_url: str | None = field(default=None, repr=False)
    openai_api_key: str | None = field(default=None, repr=False)
    openai_base_url: str | None = field(default=None, repr=False)
    slack_bot_token: str | None = field(default=None, repr=False)
    slack_app_token: str | None = field(default=None, repr=False)
    slack_api_url: str | None = None
    audit_key: str | None = field(default=None, repr=False)
    old_audit_keys: str | None = field(default=None, repr=False)
    slack_signing_secret: str | None = field(default=None, repr=False)

    @property
    def has_model(self) -> bool:
        return bool(self.openai_api_key or self.openai_base_url)


def load_environment(dotenv: Path = Path(".env")) -> Environment:
    """Add `.env` to the process's environment, where boto3 looks too, and read ours from it."""
    if dotenv.is_file():
        _export(dotenv)
    config = _get("OPSLENS_CONFIG")
    data_dir = _get("OPSLENS_DATA_DIR") or _user_dir("XDG_DATA_HOME", "~/.local/share")
    return Environment(
        data_dir=Path(data_dir).expanduser().resolve(),
        cache_dir=_user_dir("XDG_CACHE_HOME", "~/.cache"),
        config=Path(config).expanduser() if config else None,
        model=_get("OPSLENS_MODEL"),
        no_download=(_get("OPSLENS_NO_DOWNLOAD") or "0").lower() not in {"0", "false", "no"},
        redis_url=_redis_url(),
        openai_api_key=_get("OPENAI_API_KEY"),
        openai_base_url=_url("OPENAI_BASE_URL", "http", "https"),
        slack_bot_token=_get("SLACK_BOT_TOKEN"),
        slack_app_token=_get("SLACK_APP_TOKEN"),
        slack_signing_secret=_get("SLACK_SIGNING_SECRET"),
        slack_api_url=_url("SLACK_API_URL", "http", "https"),
        audit_key=_get("OPSLENS_AUDIT_KEY"),
        old_audit_keys=_get("OPSLENS_AUDIT_OLD_KEYS"),
    )


def secret_values() -> list[str]:
    """The values of the variables whose names say that they are secret."""
    secret = re.compile(r"(?:^|_)(?:TOKEN|SECRET|PASSWORD|PASSWD|KEYS?)$")
    return [value.strip() for name, value in os.environ.items() if secret.search(name)]


def _export(path: Path) -> None:
    from dotenv import load_dotenv
    from dotenv.parser import parse_stream

    text = read_text(path)
    for binding in parse_stream(io.StringIO(text)):
        if binding.error:
            raise SetupError(f"{path}: line {binding.original.line} is not NAME=value.")
    load_dotenv(stream=io.StringIO(text))


def _get(name: str) -> str | None:
    return os.environ.get(name, "").strip() or None


def _url(name: str, *schemes: str) -> str | None:
    url = _get(name)
    try:
        return url and check_url(url, *schemes)
    except ValueError as error:
        raise SetupError(f"{name} {error}.") from None


def _redis_url() -> str | None:
    url = _get("REDIS_URL")
    if url and url.startswith(SENTINEL):
        return url  # it lists several hosts, and is checked where it is parsed
    return _url("REDIS_URL", "redis", "rediss", "unix")


def _user_dir(variable: str, default: str) -> Path:
    return Path(_get(variable) or default).expanduser() / "opslens"
