"""What the commands share: settings, the agent, output, and how they end."""

import asyncio
import json
import sys
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from config.environment import Environment, load_environment, secret_values
from config.errors import SetupError, Unavailable
from config.load import load_settings
from config.settings import Settings

if TYPE_CHECKING:
    from rich.text import Text

    from bot.agent.loop import Agent
    from bot.agent.redaction import Redactor

ConfigOption = Annotated[
    Path | None,
    typer.Option("--config", help="The settings file. Default: OPSLENS_CONFIG, or opslens.toml."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else.")]


def choose_config(context: typer.Context, config: Path | None) -> Path | None:
    """`--config` may stand before or after the command."""
    if config:
        context.meta["config"] = config
    return context.meta.get("config")


def load(context: typer.Context, config: Path | None) -> tuple[Settings, Environment]:
    env = load_environment()
    return load_settings(choose_config(context, config) or env.config), env


def run(command: Coroutine[Any, Any, None]) -> None:
    """Exit 2 for what the operator must set right, and 1 for what is down."""
    try:
        asyncio.run(command)
    except (SetupError, Unavailable) as error:
        tell(str(error))
        raise typer.Exit(2 if isinstance(error, SetupError) else 1) from None


def redactor(settings: Settings) -> "Redactor":
    from bot.agent.redaction import Redactor

    return Redactor(secret_values(), settings.redact.patterns)


@asynccontextmanager
async def open_agent(
    settings: Settings, env: Environment, *, model: bool
) -> AsyncIterator["Agent"]:
    from bot.agent.loop import Agent
    from tools.registry import build_tools

    tools = build_tools(settings)
    if not model:
        yield Agent(settings, tools, redactor(settings))
        return
    from bot.reasoners.model import Model

    client = Model(settings, env)
    try:
        yield Agent(settings, tools, redactor(settings), client.begin)
    finally:
        await client.close()


def tell(line: str) -> None:
    print(line, file=sys.stderr)


def show(text: "Text") -> None:
    if sys.stdout.isatty():
        from rich.console import Console

        Console().print(text, soft_wrap=True)
    else:
        encoding = sys.stdout.encoding
        print(text.plain.encode(encoding, "replace").decode(encoding))


def show_json(value: object) -> None:
    print(json.dumps(value, indent=2))
