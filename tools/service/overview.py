"""One host at a glance, with every listed service."""

from functools import partial

from config.settings import Settings
from tools.base import Context
from tools.combine import combine, in_parallel
from tools.hosts.base import Host, NoSystemd
from tools.observation import Observation, facts
from tools.phrases import count, series, size
from tools.service.status import status


def overview(host: Host | Observation, settings: Settings, context: Context) -> Observation:
    checks = {name: partial(status, name, host, settings, context) for name in settings.services}
    if isinstance(host, Observation):
        return combine(in_parallel(checks, context), "listed services")
    source = f"host {host.name}"
    return combine(
        in_parallel({source: partial(_machine, host, context), **checks}, context), source
    )


def _machine(host: Host, context: Context) -> Observation:
    load = host.load()
    finding = (
        f"On {host.name}, load is {load.average:.2f} on {count(load.cores, 'core')}, and the "
        f"machine has {size(load.memory_available)} of {size(load.memory)} memory available."
    )
    gaps = []
    try:
        units = host.units(context)
        bad = [u.name for u in units if u.active == "failed" or u.sub.startswith("auto-restart")]
        finding += f" Failed or restarting units: {series(bad, 8) or 'none'}."
    except NoSystemd as error:
        if not error.absent:
            gaps.append(f"units on {host.name}: {error}")
    known = facts(
        host.name,
        load=round(load.average, 2),
        cores=load.cores,
        memory_bytes=load.memory,
        memory_available_bytes=load.memory_available,
    )
    return Observation(
        status="ok", source=host.name, finding=finding, facts=tuple(known), gaps=tuple(gaps)
    )
