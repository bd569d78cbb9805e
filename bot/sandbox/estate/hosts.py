"""A host as node_exporter would describe it."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from bot.sandbox.estate.world import Host

GIB = 1 << 30
INODES = 1_000_000
UPTIME = timedelta(days=23)


def metrics(host: Host, now: datetime) -> str:
    return "".join(f"node_{name} {value}\n" for name, value in _samples(host, now))


def _samples(host: Host, now: datetime) -> Iterator[tuple[str, float]]:
    yield "boot_time_seconds", (now - UPTIME).timestamp()
    yield "load1", host.load
    yield "vmstat_oom_kill", host.oom_kills
    yield "memory_MemTotal_bytes", host.memory_gib * GIB
    yield "memory_MemAvailable_bytes", int(host.available_gib * GIB)
    for core in range(host.cores):
        yield f'cpu_seconds_total{{cpu="{core}",mode="idle"}}', UPTIME.total_seconds() / 2
    for number, (mount, disk) in enumerate(host.disks.items(), 1):
        labels = f'{{device="/dev/vda{number}",fstype="ext4",mountpoint="{mount}"}}'
        # `df` rounds up, so a hair under the percentage shows as it.
        free = int(disk.gib * GIB * (100 - disk.percent) / 100) + 4096
        yield f"filesystem_size_bytes{labels}", disk.gib * GIB
        yield f"filesystem_free_bytes{labels}", free
        yield f"filesystem_avail_bytes{labels}", free
        yield f"filesystem_files{labels}", INODES
        yield f"filesystem_files_free{labels}", int(INODES * (100 - disk.inodes_percent) / 100)
    for name, unit in host.units.items():
        named, kind = f'name="{name}.service"', "oneshot" if unit.oneshot else "simple"
        yield f'systemd_unit_state{{{named},state="{unit.state}",type="{kind}"}}', 1
        yield f"systemd_service_restart_total{{{named}}}", unit.restarts
