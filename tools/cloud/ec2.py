"""EC2 instances."""

import re
from collections.abc import Iterator, Sequence

from tools.cloud.base import Check, Kind, Resource
from tools.cloud.client import Region
from tools.cues import words

_ROLE_TAGS = {"name", "role", "service", "component", "tier", "type", "purpose", "app"}
_DATABASE = re.compile(
    r"(?<![a-z])(db|database|postgres(ql)?|pg|mysql|mariadb|mongo(db)?|oracle|mssql)(?![a-z])"
)


def instances(region: Region) -> Iterator[Resource]:
    paging = {"PageSize": 1000}
    path = "Reservations[].Instances[]"
    for item in region.items("ec2", "describe_instances", path, PaginationConfig=paging):
        tags = {tag["Key"].lower(): tag.get("Value", "") for tag in item.get("Tags", [])}
        role = " ".join(value for key, value in tags.items() if key in _ROLE_TAGS)
        state = item["State"]["Name"]
        addresses = (item.get("PrivateIpAddress"), item.get("PublicIpAddress"))
        yield Resource(
            kind="ec2",
            id=item["InstanceId"],
            region=region.name,
            state=state,
            serving=state == "running",
            type=item.get("InstanceType", "unknown"),
            name=tags.get("name", ""),
            addresses=tuple(filter(None, addresses)),
            database=bool(_DATABASE.search(role.lower())),
            reason="" if state == "running" else item.get("StateReason", {}).get("Message", ""),
        )


def status_checks(region: Region, resources: Sequence[Resource]) -> dict[str, Check]:
    """A running instance may still be failing them."""
    checks = {}
    ids = [resource.id for resource in resources]
    for item in region.items(
        "ec2", "describe_instance_status", "InstanceStatuses", InstanceIds=ids
    ):
        system, instance = item["SystemStatus"]["Status"], item["InstanceStatus"]["Status"]
        good = system == instance == "ok"
        text = "status checks ok" if good else f"system check {system}, instance check {instance}"
        checks[item["InstanceId"]] = Check(text, good)
    return checks


EC2 = Kind(
    name="ec2",
    noun="EC2 instance",
    aliases=words("ec2_instance ec2_server vm virtual_machine"),
    list=instances,
    namespace="AWS/EC2",
    dimension="InstanceId",
    checks=status_checks,
)
