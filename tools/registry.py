"""The tools that the settings make available."""

from config.settings import Settings
from tools import calculate, cloud, disk, docs, lookup, queue, service
from tools.base import Tool

# When a question suits two tools equally, the rules take the earlier.
BUILDERS = (
    lookup.build,
    disk.build,
    service.build,
    queue.build,
    cloud.build,
    docs.build,
    calculate.build,
)


def build_tools(settings: Settings) -> dict[str, Tool]:
    return {tool.spec.name: tool for build in BUILDERS if (tool := build(settings))}
