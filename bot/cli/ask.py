"""`opslens ask`."""

import sys
from typing import Annotated

import typer

from bot.cli import common


def ask(
    context: typer.Context,
    question: Annotated[list[str] | None, typer.Argument(help="What you want to know.")] = None,
    as_json: common.JsonOption = False,
    thread: Annotated[
        str | None, typer.Option(help="Questions with the same NAME remember each other.")
    ] = None,
    reasoner: common.ReasonerOption = None,
    config: common.ConfigOption = None,
) -> None:
    """Answer a question. In a terminal, with no question, open a conversation."""
    with common.exits():
        settings, env = common.load(context, config)
        opening = common.open_agent(settings, env, model=common.uses_model(reasoner, env))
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
