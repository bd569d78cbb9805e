"""AWS clients that can make only the calls listed here."""

import threading
from collections.abc import Iterator
from typing import Any

from tools.base import Context
from tools.observation import CheckFailed
from tools.phrases import cause

ALLOWED = {
    "ec2": {"DescribeInstances", "DescribeInstanceStatus"},
    "rds": {"DescribeDBInstances"},
    "cloudwatch": {"GetMetricData"},
    "sqs": {"GetQueueAttributes", "GetQueueUrl"},
}
_DENIED = ("AccessDenied", "Unauthorized", "AuthFailure", "OptIn", "InvalidClientToken", "Expired")


class Aws:
    """Clients are thread-safe and slow to make, so they are kept. A session is not thread-safe."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._lock = threading.Lock()
        self._session: Any = None
        self._clients: dict[tuple[str, str], Any] = {}

    def default_region(self) -> str | None:
        with self._lock:
            region: str | None = self._open().region_name
            return region

    def client(self, service: str, region: str) -> Any:
        from botocore.config import Config
        from botocore.exceptions import NoCredentialsError

        with self._lock:
            if (service, region) not in self._clients:
                # A client made without credentials would never look for them again.
                if self._open().get_credentials() is None:
                    raise NoCredentialsError
                config = Config(
                    connect_timeout=self._timeout / 3,
                    read_timeout=self._timeout,
                    retries={"mode": "standard", "total_max_attempts": 2},
                )
                client = self._session.client(service, region_name=region, config=config)
                # On the client, not the session, where it would stop a profile's AssumeRole.
                client.meta.events.register("before-parameter-build.*.*", _only_allowed)
                self._clients[service, region] = client
            return self._clients[service, region]

    def _open(self) -> Any:
        import boto3

        self._session = self._session or boto3.Session()
        return self._session


class Region:
    """One region, for the length of one call."""

    def __init__(self, aws: Aws, name: str, context: Context) -> None:
        self._aws = aws
        self.name = name
        self.context = context

    def items(self, service: str, operation: str, path: str, **params: Any) -> Iterator[Any]:
        """What the JMESPath `path` selects, from every page. Raises CheckFailed."""
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            paginator = self._aws.client(service, self.name).get_paginator(operation)
            for item in paginator.paginate(**params).search(path):
                if self.context.expired:
                    raise CheckFailed("timeout", "the listing did not finish in time", "")
                if item is not None:
                    yield item
        except (BotoCoreError, ClientError) as error:
            raise explain(error) from None


def _only_allowed(model: Any, **_: Any) -> None:
    service = model.service_model.service_name
    if model.name not in ALLOWED.get(service, ()):
        raise PermissionError(f"{service}:{model.name} is not on the read-only list")


def explain(error: Exception) -> CheckFailed:
    from botocore import exceptions

    if isinstance(error, exceptions.ClientError):
        code = error.response.get("Error", {}).get("Code", "an unknown error")
        said = f"AWS answered {code} to {error.operation_name}"
        if code.startswith(_DENIED):
            remedy = "Check the credentials, their policy, and that the region is enabled."
            return CheckFailed("denied", said, remedy)
        return CheckFailed("error", said, "Try again shortly.")
    if isinstance(error, exceptions.NoCredentialsError):
        remedy = "Set AWS_PROFILE or AWS_ACCESS_KEY_ID, or give this machine a role."
        return CheckFailed("denied", "no AWS credentials were found", remedy)
    slow = isinstance(error, exceptions.ConnectTimeoutError | exceptions.ReadTimeoutError)
    remedy = "Check the network, AWS_ENDPOINT_URL and the AWS profile."
    return CheckFailed("timeout" if slow else "error", cause(error), remedy)
