"""`opslens ask` with no question: one thread, until the person leaves."""

import asyncio
from contextlib import AbstractAsyncContextManager, AsyncExitStack, suppress
from importlib import import_module
from secrets import token_hex

from bot.agent.loop import Agent
from bot.cli import common
from bot.cli.live import answer_live
from bot.cli.session import asked
from bot.store import embedded
from config.environment import Environment
from config.errors import Unavailable

PROMPT = "opslens> "
GREETING = "Ask a question. `help` has examples, `new` starts a new thread, and Ctrl-D leaves."
LEAVING = {"exit", "quit"}


def converse(
    opening: AbstractAsyncContextManager[Agent], env: Environment, thread: str | None
) -> None:
    """The loop runs only during a question, so that at the prompt Ctrl-C is the prompt's."""
    with suppress(ImportError):
        import_module("readline")  # gives input() editing, and history that stays in memory
    stack = AsyncExitStack()
    with asyncio.Runner() as runner:
        try:
            agent = runner.run(_open(stack, opening, env))
            print(GREETING)
            thread = _begin(thread)
            while (text := _read()).lower() not in LEAVING:
                if text.lower() == "new":
                    thread = _begin(None)
                elif text:
                    try:
                        runner.run(answer_live(agent, asked(agent, text, thread), env))
                    except KeyboardInterrupt:
                        print("\nStopped.")
                    print()
        finally:
            runner.run(stack.aclose())


async def _open(
    stack: AsyncExitStack, opening: AbstractAsyncContextManager[Agent], env: Environment
) -> Agent:
    if not env.redis_url:  # held, or it would stop and start between questions
        with suppress(Unavailable):  # each question says so
            await stack.enter_async_context(embedded.server(env, common.tell))
    return await stack.enter_async_context(opening)


def _begin(thread: str | None) -> str:
    thread = thread or f"talk-{token_hex(4)}"
    common.write([(f"To come back to this thread, add --thread {thread}\n\n", "dim")])
    return thread


def _read() -> str:
    try:
        return input(PROMPT).strip()
    except KeyboardInterrupt:
        print("\nCtrl-D leaves.")
        return ""
    except EOFError:
        print()
        return "exit"
