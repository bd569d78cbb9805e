"""`opslens audit`."""

from typing import Annotated

import typer

from bot.cli import common
from config.errors import SetupError

app = typer.Typer(help="Read the log of finished questions.", no_args_is_help=True)


@app.command("list")
def list_traces(
    context: typer.Context,
    as_json: common.JsonOption = False,
    limit: Annotated[
        int | None,
        typer.Option(min=0, help="At most this many; 0 for all. Default: 50, or all with --json."),
    ] = None,
    config: common.ConfigOption = None,
) -> None:
    """List traces, newest first."""

    async def main() -> None:
        from bot.render import terminal
        from bot.render.record import record
        from bot.store.connect import open_store
        from bot.trace import Trace

        settings, env = common.load(context, config)
        most = (0 if as_json else 50) if limit is None else limit
        traces: list[Trace] = []
        async with open_store(env, common.tell, settings) as store:
            async for entry in store.log.newest_first():
                if most and len(traces) == most:
                    common.tell(f"Showing the newest {most}. For all of them, add --limit 0.")
                    break
                traces.append(entry.trace)
        if as_json:
            common.show_json([record(trace) for trace in traces])
            return
        for trace in traces:
            common.show(terminal.line(trace, settings.zone))
        if not traces:
            common.tell("No traces yet.")

    common.run(main())


@app.command("show")
def show_trace(
    context: typer.Context,
    trace_id: Annotated[str, typer.Argument(metavar="ID", help="From a record's footer.")],
    as_json: common.JsonOption = False,
    config: common.ConfigOption = None,
) -> None:
    """Show one trace."""

    async def main() -> None:
        from rich.text import Text

        from bot.agent.redaction import printable
        from bot.render import terminal
        from bot.render.record import record
        from bot.store.connect import open_store

        settings, env = common.load(context, config)
        wanted = printable(trace_id).strip().upper()
        async with open_store(env, common.tell, settings) as store:
            entry = await store.log.get(wanted)
        if entry is None:
            raise SetupError(f"There is no trace {wanted}. `opslens audit list` shows the ids.")
        trace, delivery = entry.trace, entry.delivery
        if as_json:
            common.show_json(record(trace) | {"delivery": delivery and delivery.model_dump()})
            return
        asked = trace.question
        when = f"{asked.asked_at.astimezone(settings.zone):%Y-%m-%d %H:%M:%S %Z}"
        heading = f"{asked.user} asked at {when}, in {asked.thread}:\n{asked.text}\n\n"
        common.show(Text(heading) + terminal.full(trace, settings.zone))
        for rejection in trace.rejected:
            common.show(Text(f"Not posted ({rejection.reason}): {rejection.text}"))
        if delivery and delivery.error:
            common.show(Text(f"Slack refused the reply: {delivery.error}"))

    common.run(main())
