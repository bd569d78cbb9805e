"""`opslens ask`."""

import os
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
    """Answer one question in the terminal."""

    async def main() -> None:
        from bot.cli.session import answer_and_record
        from bot.render.record import record
        from bot.trace import Question

        settings, env = common.load(context, config)
        if reasoner == "model" and not env.has_model:
            raise SetupError(
                "No model is set up. Set OPENAI_API_KEY or OPENAI_BASE_URL, or use the rules."
            )
        use_model = env.has_model and reasoner != "rules"
        async with common.open_agent(settings, env, model=use_model) as agent:
            asked = Question(text=agent.clean(" ".join(question or [])), thread="", user=_user())
            name = f"name:{agent.clean(thread)}" if thread else asked.id
            asked = asked.model_copy(update={"thread": f"terminal:{name}"})
            trace = await answer_and_record(agent, asked, env)
        if as_json:
            common.show_json(record(trace))
        else:
            from bot.render import terminal

            common.show(terminal.full(trace, settings.zone))

    common.run(main())


def _user() -> str:
    import pwd

    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return f"uid {os.getuid()}"
