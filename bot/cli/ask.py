"""`opslens ask`."""

import sys
from enum import StrEnum
from typing import Annotated

import typer

from bot.cli import common
from config.errors import SetupError


class ReasonerChoice(StrEnum):
    rules = "rules"
    model = "model"


def ask(
    context: typer.Context,
    question: Annotated[list[str] | None, typer.Argument(help="What you want to know.")] = None,
    as_json: common.JsonOption = False,
    thread: Annotated[
        str | None, typer.Option(help="Questions with the same NAME remember each other.")
    ] = None,
    reasoner: Annotated[
        ReasonerChoice | None, typer.Option(help="Default: model if one is set up, else rules.")
    ] = None,
    config: common.ConfigOption = None,
) -> None:
    """Answer a question. In a terminal, with no question, open a conversation."""
    with common.exits():
        settings, env = common.load(context, config)
        if reasoner == "model" and not env.has_model:
            raise SetupError(
                "No model is set up. Set OPENAI_API_KEY or OPENAI_BASE_URL, or use the rules."
            )
    opening = common.open_agent(settings, env, model=env.has_model and reasoner != "rules")
    is_live = sys.stdout.isatty() and not as_json

    async def main() -> None:
        from bot.cli.session import answer_and_record, asked

        async with opening as agent:
            one = asked(agent, " ".join(question or []), thread)
            if is_live:
                from bot.cli.live import answer_live

                await answer_live(agent, one, env)
                return
            trace = await answer_and_record(agent, one, env)
        if as_json:
            from bot.render.record import record

            common.show_json(record(trace))
        else:
            from bot.render import spans

            common.write([*spans.full(trace, settings.zone), ("\n", "")])

    if is_live and not question and sys.stdin.isatty():
        from bot.cli.conversation import converse

        with common.exits():
            converse(opening, env, thread)
    else:
        common.run(main())
