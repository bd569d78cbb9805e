"""The state of one service."""

import re

from config.hosts import Service
from config.settings import Settings
from tools.base import Context
from tools.hosts.base import Host, NoSystemd
from tools.observation import Lead, Observation, Status, failure
from tools.service.signs import Sign, named, process_sign, similar_names, unit_sign, url_sign


def status(
    name: str, host: Host | Observation, settings: Settings, context: Context
) -> Observation:
    """`host` is an Observation when there is no machine to look at, only health URLs."""
    for key, service in settings.services.items():
        if name.lower() in {key.lower(), (service.unit or "").lower()} and service != Service():
            return _listed(key, service, host, context)
    if isinstance(host, Observation):
        return host
    return _by_name(name, host, settings, context)


def _listed(name: str, service: Service, host: Host | Observation, context: Context) -> Observation:
    signs: list[Sign] = []
    gaps: list[str] = []
    if isinstance(host, Observation):
        if service.unit or service.process:
            gaps.append(f"the unit or process of {name}: local_host is false")
    else:
        if service.unit:
            try:
                signs.append(_unit(service.unit, host, context))
            except NoSystemd as error:
                gaps.append(f"unit {service.unit} on {host.name}: {error}")
        if service.process:
            signs.append(process_sign(service.process, host.processes(), host.name, context))
    if service.url:
        signs.append(url_sign(name, service.url, context))
    if not signs:
        remedy = f"Give [services.{name}] a process or a url."
        return failure("error", "settings", name, gaps[0], remedy)
    if not all(sign.good for sign in signs):
        verdict = "is not healthy"
    else:
        verdict = "passed the checks that could be made" if gaps else "is up"
    return _observe(f"{name} {verdict}: ", signs, gaps)


def _unit(name: str, host: Host, context: Context) -> Sign:
    if unit := host.unit(name, context):
        return unit_sign(unit, host.name, context)
    return Sign(f"systemd on {host.name}", f"there is no such unit as {name} on {host.name}", False)


def _by_name(name: str, host: Host, settings: Settings, context: Context) -> Observation:
    signs: list[Sign] = []
    gaps: list[str] = []
    units = "there is no such unit"
    try:
        if unit := host.unit(name, context):
            signs.append(unit_sign(unit, host.name, context))
    except NoSystemd as error:
        units = str(error)
        if not error.absent:
            gaps.append(f"units on {host.name}: {error}")
    if signs and signs[0].good:
        return _observe("", signs, gaps)

    processes = host.processes()
    program = name.removesuffix(".service")
    if named(processes, program):
        signs.append(process_sign(program, processes, host.name, context))
    if signs:
        return _observe("", signs, gaps)

    missing = process_sign(program, processes, host.name, context)
    if similar := similar_names(processes, program):
        others = [process_sign(other, processes, host.name, context) for other in similar[:3]]
        return _observe(f"Nothing is named exactly {program}, but ", others, gaps)
    leads = []
    if settings.cloud and re.search(r"[\d-]", name):
        leads.append(
            Lead(
                tool="cloud",
                args={"check": "health", "id": name},
                reason="The name may be that of a cloud instance.",
                about=f"whether {name} is a cloud instance",
            )
        )
    absent = _observe("", [missing], gaps, "not_found")
    finding = f"{absent.finding.rstrip('.')}, and {units}."
    return absent.model_copy(update={"finding": finding, "leads": tuple(leads)})


def _observe(opening: str, signs: list[Sign], gaps: list[str], done: Status = "ok") -> Observation:
    clauses = "; ".join(sign.text for sign in signs)
    return Observation(
        status="partial" if gaps else done,
        source=", ".join(dict.fromkeys(sign.source for sign in signs)),
        finding=f"{opening}{clauses}." if opening else f"{clauses[0].upper()}{clauses[1:]}.",
        facts=tuple(fact for sign in signs for fact in sign.facts),
        gaps=tuple(gaps),
    )
