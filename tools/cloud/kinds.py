"""The kinds of resource, and listing them across regions."""

from collections.abc import Sequence
from concurrent.futures import wait
from dataclasses import dataclass, field
from functools import partial

from tools.cloud.base import Kind, Resource
from tools.cloud.client import Region
from tools.cloud.ec2 import EC2
from tools.cloud.rds import RDS
from tools.observation import CheckFailed
from tools.phrases import series
from tools.threads import in_background

KINDS = {kind.name: kind for kind in (EC2, RDS)}

# Not a kind of its own: RDS, and EC2 instances that are named or tagged as a database.
DATABASE = "database"


@dataclass
class Listing:
    found: list[Resource] = field(default_factory=list)
    read: list[tuple[str, str]] = field(default_factory=list)
    """The kinds and regions that were listed in full."""
    failed: dict[str, CheckFailed] = field(default_factory=dict)

    @property
    def gaps(self) -> list[str]:
        return [f"{what}: {error}" for what, error in self.failed.items()]

    @property
    def regions(self) -> str:
        return series(list(dict.fromkeys(region for _, region in self.read)))


def list_resources(regions: Sequence[Region], kind: str | None, wanted: str | None) -> Listing:
    """Every region and kind at once. One that is denied or slow does not stop the others."""
    kinds = [KINDS[kind]] if kind in KINDS else list(KINDS.values())
    reads = {(k, r): in_background(partial(_list, k, r)) for r in regions for k in kinds}
    wait(reads.values(), regions[0].context.seconds_left * 0.8)
    listing = Listing()
    for (each, region), read in reads.items():
        try:
            if not read.done():
                raise CheckFailed("timeout", "no answer in time", "Check the network.")
            listing.found += [
                resource
                for resource in read.result()
                if (resource.is_called(wanted) if wanted else kind != DATABASE or resource.database)
            ]
            listing.read.append((each.name, region.name))
        except CheckFailed as error:
            listing.failed[f"{each.name.upper()} in {region.name}"] = error
    # What is broken comes first; what was terminated, and is listed for an hour more, last.
    listing.found.sort(key=lambda r: (r.state == "terminated", r.serving, r.name or r.id))
    return listing


def _list(kind: Kind, region: Region) -> list[Resource]:
    return list(kind.list(region))
