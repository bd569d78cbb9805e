"""The machines that `disk` and `service` can measure, and how a question names one."""

from config.settings import Settings
from tools.cues import Name, Shape, Weight, listed
from tools.hosts.base import Host
from tools.hosts.local import LocalHost
from tools.observation import Observation, failure
from tools.phrases import series

_LOCAL = ("localhost", "local", "this host", "this machine", "this box", "this server")
_HOSTLIKE = r"(?![\d.]+%)(?=[\w.-]{0,99}[\d.-]\w|[a-z]+\d)[a-z\d](?:[\w.-]{0,198}\w)?"

HOST_SHAPES = (
    Shape("host", r"\bon\s+(?:the\s+)?" + listed(_HOSTLIKE) + r"(?![\w/%:])", Weight.LIKELY),
    Shape("host", r"\bon\s+(?:the\s+)?([a-z][\w-]*)\s+(?:host|server|box|node)", Weight.LIKELY),
    Shape("host", r"\b(?:host|server|box|node)\s+" + listed(_HOSTLIKE), Weight.LIKELY),
    Shape("host", r"\bon\s+(?:host\s+)?([a-z][\w-]*)\W*$"),
    Shape("host", r"(?<![\w/.@-])([a-z]+(?:-[a-z]+)*-?\d+)(?![\w/%-])"),
)


class Hosts:
    def __init__(self, settings: Settings) -> None:
        self.default: Host | None = LocalHost() if settings.local_host else None

    def __bool__(self) -> bool:
        return self.default is not None

    @property
    def names(self) -> tuple[Name, ...]:
        if self.default is None:
            return ()
        return (Name("host", self.default.name, _LOCAL, Weight.LIKELY),)

    def find(self, name: str | None) -> Host | Observation:
        """The host, or why there is none. An unknown name never means the local machine."""
        if host := self.default:
            known = {host.name.lower(), host.name.lower().partition(".")[0], "127.0.0.1", *_LOCAL}
            if name is None or name.lower() in known:
                return host
        reach = series([known.value for known in self.names]) or "no host"
        what = f"host {name}" if name else "this machine"
        return failure("error", "settings", what, "not a host I know", f"I can measure {reach}.")
