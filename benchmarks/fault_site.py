"""A running site, and the ways in which the fault run breaks it."""

import os
import random
import resource
import signal
import sqlite3
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from tests.server import LIT, Api, Server
from tests.services import RedisServer, postgres, redis, wait_until


class Site:
    """`lit serve`. With PostgreSQL and Redis it has a second inference worker, as if on another machine."""

    project = "Faults"

    def __init__(self, server: Server, broker: RedisServer | None) -> None:
        self.server, self.broker = server, broker
        self.login = server.add_user(self.project, "researcher")
        self.second_worker: subprocess.Popen[bytes] | None = None
        self.start_second_worker()

    def api(self) -> Api:
        return self.server.api(self.login)

    def start_second_worker(self) -> None:
        if self.broker:
            with self.server.log.open("a") as log:
                command = [*LIT, "worker", "inference"]
                self.second_worker = subprocess.Popen(command, env=self.server.environment, stdout=log, stderr=log)

    def kill_second_worker(self) -> None:
        if self.second_worker:
            self.second_worker.kill()
            self.second_worker.wait()

    def parts(self) -> dict[int, list[str]]:
        """The arguments of each child of our supervisor."""
        supervisor, found = self.server.process.pid, {}
        for pid in Path(f"/proc/{supervisor}/task/{supervisor}/children").read_text().split():
            with suppress(FileNotFoundError, ProcessLookupError):
                found[int(pid)] = Path(f"/proc/{pid}/cmdline").read_text().split("\0")
        return found

    def break_(self, fault: str, chance: random.Random) -> None:
        if fault == "everything":
            self.kill_everything()
        elif fault == "broker":
            self.lose_messages(chance.uniform(0, 3))
        elif fault == "database":
            self.cut_database_connections()
        elif fault == "disk":
            self.refuse_writes(past_bytes=chance.choice([0, 2_000, 100_000]), seconds=chance.uniform(1, 4))
        elif fault == "inference" and self.second_worker and chance.random() < 0.5:
            self.kill_second_worker()
            self.start_second_worker()
        else:
            pids = wait_until(lambda: [pid for pid, arguments in self.parts().items() if fault in arguments])
            os.kill(pids[0], signal.SIGKILL)

    def kill_everything(self) -> None:
        # Stopped, the supervisor neither replaces its children nor frees their process numbers.
        self.server.process.send_signal(signal.SIGSTOP)
        for pid in self.parts():
            os.kill(pid, signal.SIGKILL)
        self.server.process.kill()
        self.server.process.wait()
        self.kill_second_worker()
        self.lose_messages(0)
        self.server.start()
        self.start_second_worker()

    def lose_messages(self, down_seconds: float) -> None:
        if self.broker:
            self.broker.kill()
            time.sleep(down_seconds)
            self.broker.start()
        else:
            with closing(sqlite3.connect(self.server.data_dir / "broker.sqlite3")) as database, database:
                database.execute("DELETE FROM kombu_message")

    def cut_database_connections(self) -> None:
        import psycopg

        with psycopg.connect(self.server.environment["DATABASE_URL"], autocommit=True) as database:
            database.execute(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
                "WHERE datname = current_database() AND pid <> pg_backend_pid()"
            )

    def refuse_writes(self, *, past_bytes: int, seconds: float) -> None:
        """A limit on file size fails writes part of the way through, as a full disk does, and needs no privilege."""
        for limit, pause in ((past_bytes, seconds), (resource.RLIM_INFINITY, 0)):
            for pid in [*self.parts(), *([self.second_worker.pid] if self.second_worker else [])]:
                with suppress(ProcessLookupError):
                    resource.prlimit(pid, resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
            time.sleep(pause)


@contextmanager
def running_site(setup: str, data_dir: Path, **environment: str) -> Iterator[Site]:
    with ExitStack() as stack:
        broker = None
        # Python would keep a .pyc file that a refused write had cut short.
        environment |= {"DATABASE_URL": "", "REDIS_URL": "", "LIT_S3_BUCKET": "", "PYTHONDONTWRITEBYTECODE": "1"}
        if setup == "server":
            broker = stack.enter_context(redis())
            environment |= {"DATABASE_URL": stack.enter_context(postgres()), "REDIS_URL": broker.url}
        site = Site(stack.enter_context(Server(data_dir, **environment)), broker)
        stack.callback(site.kill_second_worker)
        yield site
