"""RDS database instances."""

from collections.abc import Iterator

from tools.cloud.base import Kind, Resource
from tools.cloud.client import Region
from tools.cues import words

_SERVING = {"available", "backing-up", "modifying", "storage-optimization"}


def instances(region: Region) -> Iterator[Resource]:
    for item in region.items("rds", "describe_db_instances", "DBInstances"):
        state = item.get("DBInstanceStatus", "unknown")
        address = item.get("Endpoint", {}).get("Address")
        yield Resource(
            kind="rds",
            id=item["DBInstanceIdentifier"],
            region=region.name,
            state=state,
            serving=state in _SERVING,
            type=f"{item.get('Engine', 'unknown')} {item.get('DBInstanceClass', '')}".strip(),
            addresses=(address,) if address else (),
            database=True,
        )


RDS = Kind(
    name="rds",
    noun="RDS instance",
    aliases=words("rds_instance rds_database rds_db aurora"),
    list=instances,
    namespace="AWS/RDS",
    dimension="DBInstanceIdentifier",
)
