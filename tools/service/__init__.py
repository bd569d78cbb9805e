"""`service`: whether a systemd unit, a process or a health URL is up."""

from functools import partial
from typing import Literal

from pydantic import Field

from config.settings import Settings
from tools.base import Arg, Args, Context, Spec, Tool
from tools.hosts import Hosts
from tools.observation import Observation
from tools.phrases import series
from tools.service import cues
from tools.service.overview import overview
from tools.service.status import status


class ServiceArgs(Args):
    check: Literal["overview", "status"] = "overview"
    name: Arg | None = Field(None, description="A listed service, or any unit or process name")
    host: Arg | None = None


def build(settings: Settings) -> Tool | None:
    hosts = Hosts(settings)
    if not hosts and not settings.services:
        return None
    listed = list(settings.services)
    spec = Spec(
        name="service",
        description="Whether something runs. status: one systemd unit, process or health URL. "
        "overview: load, memory, failed units and every listed service."
        + (f" Listed: {', '.join(listed)}." if listed else ""),
        summary="whether a service or process is running"
        + (f" ({series(listed, 5)})" if listed else ""),
        args=ServiceArgs,
        intents=cues.INTENTS,
        names=(*hosts.names, *cues.configured(settings)),
        shapes=cues.SHAPES,
    )
    return Tool(spec, partial(run, settings, hosts), partial(cues.running, hosts))


def run(settings: Settings, hosts: Hosts, args: ServiceArgs, context: Context) -> Observation:
    host = hosts.find(args.host)
    if args.host and isinstance(host, Observation):
        return host
    if args.name:
        return status(args.name, host, settings, context)
    return overview(host, settings, context)
