"""Who may read the site."""

import base64
import hmac
import ipaddress
from contextlib import suppress
from urllib.parse import urlsplit

from aiohttp import web

from config.errors import SetupError

SHORTEST = 16


class Access:
    def __init__(self, host: str, token: str) -> None:
        if not token and not _is_loopback(host):
            raise SetupError(
                f"{host or 'Every address'} is not loopback, so others could read the log. Set "
                "OPSLENS_AUDIT_TOKEN (`openssl rand -hex 32` makes one), or leave out --host."
            )
        if token and len(token) < SHORTEST:
            raise SetupError(f"OPSLENS_AUDIT_TOKEN must have at least {SHORTEST} characters.")
        self.host = host
        self.token = token

    def check(self, request: web.Request) -> None:
        if self.token:
            if not hmac.compare_digest(_offered(request), self.token.encode(errors="replace")):
                raise web.HTTPUnauthorized(
                    text="Sign in with any name, and OPSLENS_AUDIT_TOKEN as the password.",
                    headers={"WWW-Authenticate": 'Basic realm="OpsLens", charset="UTF-8"'},
                )
            return
        # A page elsewhere can point its own name at 127.0.0.1, but cannot change this header.
        with suppress(ValueError):
            if _is_loopback(urlsplit(f"//{request.headers.get('Host', '')}").hostname or ""):
                return
        raise web.HTTPForbidden(text="Without a token, this site answers only to loopback names.")


def _offered(request: web.Request) -> bytes:
    scheme, _, value = request.headers.get("Authorization", "").partition(" ")
    with suppress(ValueError):
        if scheme.lower() == "basic":
            return base64.b64decode(value).partition(b":")[2]
        if scheme.lower() == "bearer":
            return value.strip().encode()
    return b""


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host.lower() == "localhost"
