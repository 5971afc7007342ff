"""Real PostgreSQL, Redis and S3 servers, started for a test on free loopback ports."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, *, seconds=120):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Still waiting after {seconds} s."
        time.sleep(0.1)
    return value


def program(name):
    """Debian keeps PostgreSQL's programs off the PATH."""
    folders = [os.environ["PATH"], *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))]
    return shutil.which(name, path=os.pathsep.join(folders)) or pytest.skip(f"{name} is not installed")


@contextmanager
def postgres():
    """The URL of an empty database in a new cluster."""
    initdb, server, is_ready = program("initdb"), program("postgres"), program("pg_isready")
    port = str(free_port())
    with tempfile.TemporaryDirectory(prefix="lit-postgres-") as folder:
        # PostgreSQL refuses to run as root.
        user = "postgres" if os.geteuid() == 0 else None
        if user:
            shutil.chown(folder, user)
        options = {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL}
        subprocess.run([initdb, "-D", folder, "-U", "lit", "-A", "trust", "-E", "UTF8", "-N"], check=True, **options)
        command = [server, "-D", folder, "-h", "127.0.0.1", "-p", port, "-k", "", "-F"]
        process = subprocess.Popen(command, stderr=subprocess.DEVNULL, **options)
        try:
            wait_until(lambda: subprocess.run([is_ready, "-q", "-h", "127.0.0.1", "-p", port]).returncode == 0)
            yield f"postgres://lit@127.0.0.1:{port}/postgres"
        finally:
            process.send_signal(signal.SIGQUIT)
            process.wait()


class RedisServer:
    """Keeps nothing on disk, so a kill loses every queued message."""

    def __init__(self):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def start(self):
        command = [program("redis-server"), "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        wait_until(self.is_listening)

    def is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def kill(self):
        self.process.kill()
        self.process.wait()


@contextmanager
def redis():
    server = RedisServer()
    server.start()
    try:
        yield server
    finally:
        server.kill()


@contextmanager
def s3():
    """The environment that points boto3 at a moto server, which holds an empty bucket named `lit`."""
    import boto3
    from moto.server import ThreadedMotoServer

    port = free_port()
    server = ThreadedMotoServer("127.0.0.1", port, verbose=False)
    server.start()
    url = f"http://127.0.0.1:{port}"
    try:
        keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test", "region_name": "us-east-1"}
        bucket = boto3.resource("s3", endpoint_url=url, **keys).create_bucket(Bucket="lit")
        # moto keeps its buckets for as long as this process lives.
        bucket.objects.delete()
        yield {
            "AWS_ENDPOINT_URL": url,
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
    finally:
        server.stop()


@pytest.fixture(scope="session")
def postgres_cluster():
    with postgres() as url:
        yield url


@pytest.fixture
def postgres_url(postgres_cluster):
    import psycopg

    name = f"lit_{uuid.uuid4().hex}"
    with psycopg.connect(postgres_cluster, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{postgres_cluster.rsplit('/', 1)[0]}/{name}"


@pytest.fixture
def redis_server():
    with redis() as server:
        yield server
