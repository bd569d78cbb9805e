import os
import subprocess
import sys
import uuid
from http.server import BaseHTTPRequestHandler

import psutil
import pytest

from tests.support.servers import eventually, free_port, http_server, silent_port
from tools.hosts.local import program_names


@pytest.fixture
def daemon(tmp_path):
    name = f"billing{uuid.uuid4().hex[:6]}"
    (tmp_path / f"{name}.py").write_text("import time; print(flush=True); time.sleep(600)")
    argv = [sys.executable, f"{name}.py", "--password", "made-up"]
    with subprocess.Popen(argv, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield name, process
        process.kill()


@pytest.fixture
def systemctl(tmp_path):
    """Tests cannot boot systemd, so a script on PATH prints what it would."""

    def install(output, code=0):
        (tmp_path / "said").write_text(output)
        script = tmp_path / "systemctl"
        script.write_text(
            f'#!/bin/sh\necho "$@" >>asked\ncat said >&{2 if code else 1}\nexit {code}\n'
        )
        script.chmod(0o755)
        os.environ["PATH"] = f"{tmp_path}:{os.environ['PATH']}"

    return install


def test_a_process_through_its_life(use, daemon):
    name, process = daemon
    running = use("service", check="status", name=name)
    assert f"{name} is running" in running.finding and f"pid {process.pid}" in running.finding
    assert "made-up" not in running.model_dump_json()

    watched = psutil.Process(process.pid)
    watched.suspend()
    eventually(lambda: watched.status() == psutil.STATUS_STOPPED)
    assert "is suspended" in use("service", check="status", name=name).finding

    process.kill()
    eventually(lambda: watched.status() == psutil.STATUS_ZOMBIE)
    assert f"No process named {name}" in use("service", check="status", name=name).finding


def test_part_of_a_name_is_not_the_process(use, daemon):
    assert "No process named" in use("service", check="status", name=daemon[0][2:]).finding


def test_arguments_are_never_names():
    assert program_names("python", ["python", "-c", "nginx"]) == ("python",)
    assert program_names("java", ["java", "--token", "made-up", "-jar", "a.jar"]) == (
        "java",
        "a.jar",
        "a",
    )
    assert program_names("nginx", ["nginx: worker process"]) == ("nginx",)


@pytest.mark.parametrize(
    ("output", "status", "expected"),
    [
        ("LoadState=loaded ActiveState=active SubState=running NRestarts=0", "ok", "is active (running)"),
        ("LoadState=loaded ActiveState=activating SubState=auto-restart NRestarts=40", "ok", "is restarting repeatedly (auto-restart), with 40 restarts"),
        ("LoadState=loaded ActiveState=failed SubState=failed Result=exit-code ExecMainStatus=3 NRestarts=18446744073709551615", "ok", "is failed (failed), last result exit-code (status 3)"),
        ("LoadState=not-found ActiveState=inactive SubState=dead", "not_found", "no such unit"),
    ],
)  # fmt: skip
def test_units(use, systemctl, output, status, expected):
    systemctl(output.replace(" ", "\n"))
    seen = use("service", check="status", name="ngnix")
    assert seen.status == status and expected in seen.finding


@pytest.mark.parametrize("name", ["--host=elsewhere", "*", "a; touch b", "../x"])
def test_only_a_unit_name_reaches_systemctl(use, systemctl, tmp_path, name):
    systemctl("LoadState=loaded\nActiveState=active")
    assert use("service", check="status", name=name).status == "not_found"
    assert not (tmp_path / "asked").exists()


def test_a_unit_that_cannot_be_read_is_not_up(use, systemctl, configure, daemon):
    systemctl("System has not been booted with systemd as init system", code=1)
    configure(f'[services.a]\nunit = "a"\n[services.b]\nunit = "b"\nprocess = "{daemon[0]}"')
    assert use("service", check="status", name="a").status == "error"
    both = use("service", check="status", name="b")
    assert both.status == "partial" and "is up" not in both.finding and "unit b" in both.gaps[0]


class Health(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(int(self.path[1:4]))
        self.send_header("Location", "/200")
        self.end_headers()

    def log_message(self, *args):
        pass


@pytest.mark.parametrize(
    ("code", "verdict"), [(200, "is up"), (503, "not healthy"), (302, "not healthy")]
)
def test_health_urls(use, configure, code, verdict):
    with http_server(Health) as url:
        configure(
            f'[services.shop]\nurl = "{url.replace("//", "//u:made-up@")}/{code}?key=made-up"'
        )
        seen = use("service", check="status", name="shop")
    assert verdict in seen.finding and f"HTTP {code}" in seen.finding
    assert "made-up" not in seen.model_dump_json()


def test_an_overview_covers_dead_and_silent_services(use, configure):
    with silent_port() as port:
        configure(f'[services.a]\nurl = "http://127.0.0.1:{free_port()}"')
        configure(f'[services.b]\nurl = "http://127.0.0.1:{port}"')
        finding = use("service", seconds=3).finding
    assert "load is" in finding and "Connection refused" in finding and "timed out" in finding
    assert finding.count("is not healthy") == 2
