"""How resources are doing: their state, AWS's own checks, and CPU from CloudWatch."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from tools.base import Context
from tools.cloud.base import Check, Kind, Resource
from tools.cloud.client import Region
from tools.cloud.inventory import NAMED, SHOWN
from tools.cloud.kinds import KINDS, Listing
from tools.observation import CheckFailed, Observation, facts
from tools.phrases import count, series

MEASURED = 100  # CloudWatch bills each metric read, and EC2 takes 100 ids at a time
WINDOW = timedelta(hours=1)


@dataclass
class _Health:
    resource: Resource
    check: Check | None = None
    cpu: tuple[datetime, float] | None = None

    @property
    def concern(self) -> tuple[bool, float]:
        broken = not self.resource.serving or (self.check is not None and not self.check.good)
        return broken and self.resource.state != "terminated", self.cpu[1] if self.cpu else -1


def health(listing: Listing, source: str, regions: Mapping[str, Region]) -> Observation:
    readings = [_Health(resource) for resource in listing.found]
    serving = [reading for reading in readings if reading.resource.serving]
    gaps = []
    if len(serving) > MEASURED:
        left = count(len(serving) - MEASURED, "more instance")
        gaps.append(f"checks and CPU of {left}: one call reads {MEASURED}")
    groups = defaultdict(list)
    for reading in serving[:MEASURED]:
        groups[reading.resource.kind, reading.resource.region].append(reading)
    for (kind, region), group in groups.items():
        gaps += _measure(KINDS[kind], regions[region], group)

    readings.sort(key=lambda reading: reading.concern, reverse=True)
    context = next(iter(regions.values())).context
    sentences = [_sentence(reading, context) for reading in readings[:NAMED]]
    if len(readings) > NAMED:
        broken = sum(reading.concern[0] for reading in readings)
        sentences.append(
            f"{NAMED} of {len(readings):,} shown, worst first; "
            f"{broken:,} in all are down or failing a check."
        )
    known = [
        fact
        for reading in readings[:SHOWN]
        for fact in facts(
            reading.resource.id,
            state=reading.resource.state,
            checks=reading.check.text if reading.check else None,
            cpu_percent=reading.cpu[1] if reading.cpu else None,
        )
    ]
    return Observation(
        status="ok",
        source=f"{source}, CloudWatch",
        finding=" ".join(sentences),
        facts=tuple(known),
        gaps=tuple(gaps),
        shown=min(len(readings), SHOWN),
        total=len(readings),
    )


def _measure(kind: Kind, region: Region, group: Sequence[_Health]) -> list[str]:
    """Fill in the readings, and return what could not be read."""
    gaps = []
    resources = [reading.resource for reading in group]
    names = series([resource.id for resource in resources], 3)
    try:
        checks = kind.checks(region, resources) if kind.checks else {}
        for reading in group:
            reading.check = checks.get(reading.resource.id)
    except CheckFailed as error:
        gaps.append(f"status checks of {names}: {error}")
    try:
        _read_cpu(kind, region, group)
    except CheckFailed as error:
        return [*gaps, f"CPU of {names}: {error}"]
    if silent := [reading.resource.id for reading in group if reading.cpu is None]:
        gaps.append(f"CPU of {series(silent, 3)}: CloudWatch has no reading from the last hour")
    return gaps


def _read_cpu(kind: Kind, region: Region, group: Sequence[_Health]) -> None:
    queries = [
        {
            "Id": f"m{index}",
            "MetricStat": {
                "Metric": {
                    "Namespace": kind.namespace,
                    "MetricName": "CPUUtilization",
                    "Dimensions": [{"Name": kind.dimension, "Value": reading.resource.id}],
                },
                "Period": 60,
                "Stat": "Average",
            },
        }
        for index, reading in enumerate(group)
    ]
    end = datetime.now(UTC).replace(second=0, microsecond=0) + timedelta(minutes=1)
    for result in region.items(
        "cloudwatch",
        "get_metric_data",
        "MetricDataResults",
        MetricDataQueries=queries,
        StartTime=end - WINDOW,
        EndTime=end,
    ):
        reading = group[int(result["Id"][1:])]
        for moment, value in zip(result["Timestamps"], result["Values"], strict=True):
            if reading.cpu is None or moment > reading.cpu[0]:
                reading.cpu = moment, round(value, 1)


def _sentence(reading: _Health, context: Context) -> str:
    resource = reading.resource
    parts = [f"is {resource.state}" + (f" ({resource.reason})" if resource.reason else "")]
    if reading.check:
        parts.append(reading.check.text)
    if reading.cpu:
        parts.append(f"CPU {reading.cpu[1]:g}% at {context.clock(reading.cpu[0])}")
    elif resource.serving:
        parts.append("CPU unknown")
    noun = KINDS[resource.kind].noun
    return f"{noun} {resource.title} in {resource.region} {'; '.join(parts)}."
