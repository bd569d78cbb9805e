"""The cloud tool against 2,000 instances: `uv run python -m benchmarks.cloud`.

moto itself would use most of the deadline to list that many. So it serves one instance and volume,
and a loopback server repeats those recorded replies as pages. CloudTrail is a stub. Every other
call goes to moto. No network delay is added.
"""

import logging
import os
import re
import tempfile
from pathlib import Path
from typing import Any

import boto3
from moto.server import ThreadedMotoServer

from benchmarks.harness import HEADER, measure
from tests.support import aws
from tests.support.aws_front import Front, Request, event, serving

REGIONS = ("us-west-2", "eu-west-1")
EACH = 1_000
IMPAIRED = 777


def instance_id(region: str, number: int) -> str:
    return f"i-{REGIONS.index(region):05x}{number:012x}"


def address(region: str, number: int) -> str:
    return f"10.{REGIONS.index(region)}.{number // 250}.{number % 250 + 1}"


class Replay:
    """Answers EC2's three listings with numbered copies of moto's reply for one instance."""

    def __init__(self) -> None:
        [self._id] = aws.instances("NAME", REGIONS[0], Environment="ENVIRONMENT", Team="shop")
        self._recorded: dict[str, str] = {}
        client = boto3.client("ec2", region_name=REGIONS[0])
        client.meta.events.register("after-call.ec2.*", self._record)
        [reservation] = client.describe_instances()["Reservations"]
        self._address = reservation["Instances"][0]["PrivateIpAddress"]
        self._volume = client.describe_volumes()["Volumes"][0]["VolumeId"]
        client.describe_instance_status()
        self._recorded["DescribeVolumeStatus"] = (  # moto lacks it
            f"<r><volumeStatusSet><item><volumeId>{self._volume}</volumeId>"
            "<volumeStatus><status>ok</status></volumeStatus></item></volumeStatusSet></r>"
        )

    def _record(self, http_response: Any, model: Any, **_: Any) -> None:
        self._recorded[model.name] = http_response.text

    def __call__(self, request: Request) -> tuple[int, str] | None:
        if request.operation not in self._recorded:
            return None
        region, params = request.region, request.params
        asked = {v for key, v in params.items() if re.match(r"InstanceId|Filter.*Value", key)}
        numbers = [
            number
            for number in range(EACH)
            if not asked or asked & {instance_id(region, number), address(region, number)}
        ]
        start = int(params.get("NextToken", 0))
        end = start + int(params.get("MaxResults", EACH))
        parts = re.search(r"<(\w+Set)>(.*)</\1>", self._recorded[request.operation], re.DOTALL)
        assert parts
        items = "".join(self._copy(parts[2], region, number) for number in numbers[start:end])
        more = f"<nextToken>{end}</nextToken>" if end < len(numbers) else ""
        return 200, f"<r><{parts[1]}>{items}</{parts[1]}>{more}</r>"

    def _copy(self, item: str, region: str, number: int) -> str:
        name = instance_id(region, number)
        for old, new in {
            self._id: name,
            self._volume: f"vol-{name[2:]}",
            self._address: address(region, number),
            "NAME": f"web-{number}",
            "ENVIRONMENT": "prod" if number % 4 else "staging",
            "t3.small": ("t3.small", "m7g.large", "c7i.xlarge")[number % 3],
            ">ok<": ">impaired<" if number == IMPAIRED else ">ok<",
        }.items():
            item = item.replace(old, new)
        return item


def populate(front: Front) -> None:
    front.rules.append(Replay())
    for region in REGIONS:
        aws.database("ledger", region, cpu=40)
        aws.balancer("shop", region, [])
        aws.ecs_services("shop", region, ["api", "worker"])
        aws.function(f"resize-{region}", region)
        aws.cache("sessions", region)
        aws.bucket(f"uploads-{region}", region)
        for number in range(100):
            state = "OK" if number % 10 else "ALARM"
            aws.alarm(f"cpu-web-{number}", region, state, InstanceId=instance_id(region, number))
        front.trail[region] = [
            event("CreateTags", n / 10, instance_id(region, n), user=f"deploy-{n % 20}")
            for n in range(EACH)
        ]


def main() -> None:
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    moto = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    moto.start()
    moto_url = f"http://127.0.0.1:{moto.get_host_and_port()[1]}"
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ.update(
        AWS_ENDPOINT_URL=moto_url,
        AWS_ACCESS_KEY_ID="testing",
        AWS_SECRET_ACCESS_KEY="testing",
        AWS_EC2_METADATA_DISABLED="true",
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
        NO_PROXY="127.0.0.1",
    )
    front = Front(moto_url)
    populate(front)
    with serving(front) as url, tempfile.TemporaryDirectory() as folder:
        os.environ["AWS_ENDPOINT_URL"] = url
        settings = Path(folder, "opslens.toml")
        settings.write_text(f"[cloud]\nregions = {list(REGIONS)}\n")
        print(HEADER)
        for label, args in {
            "inventory, all kinds": {},
            "inventory, EC2 in prod": {"kind": "ec2", "match": "prod"},
            "health, all kinds": {"check": "health"},
            "health, all EC2": {"check": "health", "kind": "ec2"},
            "health, by name": {"check": "health", "id": f"web-{IMPAIRED}"},
            "health, by IP": {"check": "health", "id": address(REGIONS[1], IMPAIRED)},
            "alarms (200)": {"check": "alarms"},
            "changes (2,000 events)": {"check": "changes"},
        }.items():
            measure(label, settings, "cloud", **args)
    moto.stop()


if __name__ == "__main__":
    main()
