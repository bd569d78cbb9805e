"""A port that stays dead."""

import socket

_held = []


def dead_port():
    """Refuses connections. It stays bound, or a server of another test could be given it."""
    _held.append(held := socket.socket())
    held.bind(("127.0.0.1", 0))
    return held.getsockname()[1]
