"""How people ask about services."""

from contextlib import suppress

from config.settings import Settings
from tools.base import Context
from tools.cues import WORD, Intent, Name, Shape, Weight, listed, words
from tools.hosts import HOST_SHAPES, Hosts
from tools.hosts.base import NoSystemd

_STATES = words("""
    up down running alive dead healthy unhealthy ok okay active working responding stopped crashed
    crashing restarting failing failed online offline reachable
""")
_HINTS = (*_STATES, *words("status state health restart service process unit daemon pid uptime"))

INTENTS = (
    Intent(
        {"check": "status"},
        "Read the service's state.",
        hints=_HINTS,
        slots={"name": "service", "host": "host"},
        needs=("name",),
    ),
    Intent(
        {"check": "overview"},
        "Read the host's overall state.",
        cues=words("""
            anything_broken anything_down anything_wrong anything_failing everything_ok
            everything_okay everything_up everything_running everything_healthy all_good
            failed_units failed_services any_services all_services which_services the_services
            services_up services_ok services_healthy services_running services_down
            load_average load memory ram system_health host_health host_overview
        """),
        hints=(*_HINTS, *words("cpu high usage used free overview")),
        slots={"host": "host"},
    ),
)

_NAMES = r"(?<![\w/.@+-])" + listed(WORD)
_NOUN = r"(?:service|process|unit|daemon)"
_ENDS = r"(?=\W*$|\s+(?:on|and|or|now|right|again|yet|at|in|here|today|since)\b)"
_ADVERB = r"(?:(?:still|really|actually|even|back|currently|keeps?|not|is|are)\s+)*"
SHAPES = (
    Shape("service", rf"{_NAMES}\s+{_ADVERB}(?:{'|'.join(_STATES)}){_ENDS}", Weight.LIKELY),
    Shape("service", rf"\b(?:status|state|health)\s+(?:of|for)\s+{_NAMES}{_ENDS}", Weight.LIKELY),
    Shape("service", rf"^\W*(?:check\s+)?{_NAMES}\s+(?:status|health){_ENDS}", Weight.LIKELY),
    Shape("service", rf"^\W*(?:systemctl\s+)?status\s+{_NAMES}{_ENDS}", Weight.LIKELY),
    Shape("service", rf"\b(?:did|has)\s+{_NAMES}\s+(?:restart|crash|die|stop)", Weight.LIKELY),
    Shape("service", rf"{_NAMES}\s+{_NOUN}\b", Weight.LIKELY),
    Shape("service", rf"\b{_NOUN}\s+(?:named\s+|called\s+)?{_NAMES}", Weight.LIKELY),
    Shape("service", r"(?<![\w@.-])([\w@.-]+\.(?:service|timer|socket))\b", Weight.SURE),
    *HOST_SHAPES,
)


def configured(settings: Settings) -> list[Name]:
    return [
        Name("service", name, (service.unit,) if service.unit else ())
        for name, service in settings.services.items()
    ]


def running(hosts: Hosts, context: Context) -> list[Name]:
    if hosts.default is None:
        return []
    names = {name for process in hosts.default.processes() for name in process.names}
    with suppress(NoSystemd):
        names |= {unit.name.removesuffix(".service") for unit in hosts.default.units(context)}
    return [Name("service", name, weight=Weight.LOOSE) for name in sorted(names) if "/" not in name]
