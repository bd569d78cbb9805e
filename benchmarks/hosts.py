"""`disk` and `service` at size: 500,000 files, and a 1 GB log written within the last hour."""

import os
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.harness import HEADER, measure

FILES = 500_000
LOG_BYTES = 10**9
SECONDS = 3_000


def write_files(root: Path) -> None:
    for number in range(FILES // 500):
        folder = root / f"app{number % 10}" / f"shard{number}"
        folder.mkdir(parents=True)
        for index in range(500):
            os.close(os.open(f"{folder}/{index}.json", os.O_CREAT))


def write_log(path: Path) -> None:
    """One line in a hundred is an error."""
    start = datetime.now(UTC) - timedelta(seconds=SECONDS)
    with path.open("w") as log:
        for second in range(SECONDS):
            at = f"{start + timedelta(seconds=second):%Y-%m-%dT%H:%M:%S}Z"
            block = (
                f"{at} INFO GET /orders/{second} 200 in 12 ms for account 4711 from 10.0.3.17\n"
                * 99
            )
            block += (
                f"{at} ERROR order A{second} timed out after {second % 900} ms in the gateway\n"
            )
            log.write(block * -(-LOG_BYTES // SECONDS // len(block)))


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print("Writing the files and the log…", file=sys.stderr)
        write_files(folder / "files")
        write_log(folder / "api.log")
        settings = folder / "opslens.toml"
        settings.write_text('[services.api]\nlog = "api.log"')
        print(HEADER)
        measure(
            "disk largest, 500,000 files", settings, "disk", check="largest", path=f"{name}/files"
        )
        for check in ("usage", "deleted_open", "growth"):
            measure(f"disk {check}", settings, "disk", check=check)
        logs = {"check": "logs", "name": "api"}
        measure("service logs, 1 GB in the window", settings, "service", **logs, since="1d")
        measure(
            "service logs, a search of 1 GB",
            settings,
            "service",
            **logs,
            since="1d",
            contains="A17 ",
        )
        for check in ("overview", "processes", "memory"):
            measure(f"service {check}", settings, "service", check=check)


if __name__ == "__main__":
    main()
