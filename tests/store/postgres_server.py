"""A PostgreSQL server of one's own, on loopback, in a temporary folder."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

import psycopg

PASSWORD = "s3cret-horse"
PROGRAMS = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Postgres:
    def __init__(self, *, fsync=False):
        self.folder = Path(tempfile.mkdtemp(prefix="bayesift-postgres-"))
        self.port = free_port()
        self._fsync = fsync
        self._numbers = count()
        self._process = None
        # The server refuses to run as root.
        self._account = {"user": "postgres", "group": "postgres"} if os.geteuid() == 0 else {}
        (self.folder / "password").write_text(PASSWORD)
        if self._account:
            shutil.chown(self.folder, **self._account)
            shutil.chown(self.folder / "password", **self._account)
        options = ["--auth=md5", "--username=admin", "--pwfile=password", "--no-sync", "-E", "UTF8"]
        subprocess.run(
            [PROGRAMS / "initdb", *options, "--no-locale", "data"],
            cwd=self.folder,
            check=True,
            capture_output=True,
            **self._account,
        )
        self.start()
        self.administer(f"CREATE ROLE filter LOGIN PASSWORD '{PASSWORD}'")

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.stop()
        shutil.rmtree(self.folder)

    def url(self, database, user="filter"):
        return f"postgresql://{user}:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        """The URL of an empty database, for a role with no other rights."""
        name = f"mail{next(self._numbers)}"
        self.administer(f"CREATE DATABASE {name} OWNER filter")
        return self.url(name)

    def drop_databases(self):
        for (name,) in self.administer("SELECT datname FROM pg_database WHERE datname ~ '^mail'"):
            self.administer(f"DROP DATABASE {name} WITH (FORCE)")

    def administer(self, statement, database="postgres"):
        with psycopg.connect(self.url(database, "admin"), autocommit=True) as connection:
            answer = connection.execute(statement)
            return answer.fetchall() if answer.description else None

    def start(self):
        settings = {
            "listen_addresses": "127.0.0.1",
            "port": self.port,
            "unix_socket_directories": "",
            "fsync": "on" if self._fsync else "off",
        }
        deadline = time.monotonic() + 90
        while True:
            if self._process is None or self._process.poll() is not None:
                with open(self.folder / "log", "ab") as log:
                    self._process = subprocess.Popen(
                        [PROGRAMS / "postgres", "-D", "data"]
                        + [f"--{name}={value}" for name, value in settings.items()],
                        cwd=self.folder,
                        stdout=log,
                        stderr=log,
                        **self._account,
                    )
            try:
                return self.administer("SELECT 1")
            except psycopg.OperationalError:
                assert time.monotonic() < deadline, (self.folder / "log").read_text()
                time.sleep(0.1)

    def signal(self, number):
        """Sends a signal to the server and to each of its children."""
        pid = self._process.pid
        os.kill(pid, signal.SIGSTOP)  # so that it starts no more of them
        listing = subprocess.run(["ps", "-o", "pid=", "--ppid", str(pid)], capture_output=True)
        for each in (*map(int, listing.stdout.split()), pid):
            with suppress(ProcessLookupError):
                os.kill(each, number)

    def kill(self):
        self.signal(signal.SIGKILL)
        self._process.wait()

    def stop(self):
        if self._process.poll() is None:
            self.signal(signal.SIGCONT)
            self._process.send_signal(signal.SIGQUIT)
            self._process.wait()
