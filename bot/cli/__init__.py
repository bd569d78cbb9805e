"""The `opslens` command. Each command imports what it needs only when it runs."""

import typer

from bot.cli import ask, audit, demo, doctor, evaluate, probe, serve
from bot.cli.common import ConfigOption, choose_config

app = typer.Typer(
    help="A read-only operations bot that shows its evidence.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # its tracebacks can show local variables, and so tokens
)
app.command()(ask.ask)
app.command()(demo.demo)
app.command()(serve.serve)
app.command()(serve.worker)
app.command()(doctor.doctor)
app.command("eval")(evaluate.evaluate)
app.command()(probe.probe)
app.add_typer(audit.app, name="audit")


@app.callback()
def options(context: typer.Context, config: ConfigOption = None) -> None:
    choose_config(context, config)


def main() -> None:
    app()
