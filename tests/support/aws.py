"""Putting resources into moto."""

from datetime import UTC, datetime, timedelta

import boto3


def database(name, region, cpu=None):
    boto3.client("rds", region_name=region).create_db_instance(
        DBInstanceIdentifier=name,
        DBInstanceClass="db.t3.micro",
        Engine="postgres",
        AllocatedStorage=20,
        MasterUsername="admin",
        MasterUserPassword="made-up-password",
    )
    if cpu is not None:
        record_cpu("AWS/RDS", "DBInstanceIdentifier", name, region, cpu)


def instances(name, region, count=1, cpu=None, **tags):
    tags = [{"Key": key, "Value": value} for key, value in {"Name": name, **tags}.items()]
    started = boto3.client("ec2", region_name=region).run_instances(
        ImageId="ami-12c6146b",
        InstanceType="t3.small",
        MinCount=count,
        MaxCount=count,
        TagSpecifications=[{"ResourceType": "instance", "Tags": tags}],
    )
    ids = [instance["InstanceId"] for instance in started["Instances"]]
    if cpu is not None:
        record_cpu("AWS/EC2", "InstanceId", ids[0], region, cpu)
    return ids


def record_cpu(namespace, dimension, value, region, cpu):
    """With an older reading too, which an answer must not give."""
    now = datetime.now(UTC)
    boto3.client("cloudwatch", region_name=region).put_metric_data(
        Namespace=namespace,
        MetricData=[
            {
                "MetricName": "CPUUtilization",
                "Dimensions": [{"Name": dimension, "Value": value}],
                "Timestamp": now - timedelta(minutes=minutes),
                "Value": reading,
            }
            for minutes, reading in ((20, 3.0), (2, cpu))
        ],
    )
