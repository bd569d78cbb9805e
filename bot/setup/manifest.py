"""The Slack app's manifest: its scopes, and the link that makes an app from it."""

import re
from importlib.resources import files
from urllib.parse import quote


def text() -> str:
    lines = files("config").joinpath("slack-manifest.yaml").read_text("utf-8").splitlines()
    return "".join(f"{line}\n" for line in lines if not line.lstrip().startswith("#"))


def scopes() -> list[str]:
    """Its only list items with a colon in them."""
    return re.findall(r"^ *- ([\w.]+:[\w.]+)$", text(), re.MULTILINE)


def link() -> str:
    return f"https://api.slack.com/apps?new_app=1&manifest_yaml={quote(text(), safe='')}"
