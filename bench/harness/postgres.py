"""A PostgreSQL server of one's own, on a free loopback port, for benchmarks and tests. It is deleted when closed."""

import itertools
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg

# As docs/guarantees.md gives it.
ORPHANS = r"""
SELECT 'base/' || oid || '/' || file FROM pg_database, pg_ls_dir('base/' || oid) AS file
WHERE datname = current_database() AND file ~ '^\d' AND pg_filenode_relation(0, substring(file, '^\d+')::oid) IS NULL
"""


def find_programs() -> Path | None:
    """The folder of the server's programs, which Debian keeps off the PATH."""
    on_path = shutil.which("initdb")
    found = [Path(on_path).resolve()] if on_path else sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    return found[-1].parent if found else None


class PostgresServer:
    def __init__(self, programs: Path, parent: Path | None = None) -> None:
        self._programs = programs
        # It refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        self._names = (f"hived_{number}" for number in itertools.count())
        self._root = Path(tempfile.mkdtemp(prefix="hived-postgres-", dir=parent))
        self.directory = self._root / "data"
        self.password = secrets.token_hex(8)
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self.port = listener.getsockname()[1]
        (self._root / "password").write_text(self.password)
        if self._user:
            shutil.chown(self._root, self._user)
            shutil.chown(self._root / "password", self._user)
        self._run("initdb", "--username=admin", "--pwfile=password", "--auth=scram-sha-256", "--no-sync", "-E", "UTF8")
        self.start()
        self.execute(f"CREATE ROLE hived LOGIN PASSWORD '{self.password}'")

    @property
    def pid(self) -> int:
        return int((self.directory / "postmaster.pid").read_text().split()[0])

    def new_database(self, options: str = "") -> str:
        """The URL of an empty database, for a role that owns it and has no other rights."""
        name = next(self._names)
        self.execute(f"CREATE DATABASE {name} OWNER hived {options}")
        return self._url("hived", name)

    def execute(self, statement: str) -> None:
        with psycopg.connect(self._url("admin", "postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def files(self, url: str) -> list[Path]:
        """Those of a database's tables and indexes, with every change written to them."""
        self.execute("CHECKPOINT")
        with self._as_admin(url) as connection:
            [(oid,)] = connection.execute("SELECT oid FROM pg_database WHERE datname = current_database()")
        return list((self.directory / "base" / str(oid)).glob("[0-9]*"))

    def remove_orphans(self, url: str) -> None:
        """What an operator does when a compaction says that it cannot promise erasure."""
        self.execute("CHECKPOINT")
        with self._as_admin(url) as connection:
            for (file,) in connection.execute(ORPHANS).fetchall():
                (self.directory / file).unlink(missing_ok=True)
            connection.execute("DELETE FROM hived.facts WHERE name = 'unfinished_rewrite'")

    def start(self) -> None:
        options = f"-c listen_addresses=127.0.0.1 -c port={self.port} -c unix_socket_directories=''"
        self._run("pg_ctl", "start", "--wait", "--timeout=120", "--log=log", "-o", options)

    def crash(self) -> None:
        """Stops it with no checkpoint, so that the next start recovers from its log."""
        self._run("pg_ctl", "stop", "--mode=immediate")

    def close(self) -> None:
        if (self.directory / "postmaster.pid").exists():
            self.crash()
        shutil.rmtree(self._root)

    def _as_admin(self, url: str) -> psycopg.Connection:
        return psycopg.connect(url, user="admin", autocommit=True)

    def _url(self, role: str, database: str) -> str:
        return f"postgresql://{role}:{self.password}@127.0.0.1:{self.port}/{database}"

    def _run(self, program: str, *arguments: str) -> None:
        environment = {"PGDATA": str(self.directory), "LC_ALL": "C.UTF-8", "PATH": os.defpath}
        # Popen's `user` would take a real fork, whose child can crash in gRPC's fork handlers.
        as_user = ["setpriv", f"--reuid={self._user}"] if self._user else []
        subprocess.run(
            [*as_user, self._programs / program, *arguments],
            cwd=self._root,
            env=environment,
            stdout=subprocess.DEVNULL,
            check=True,
        )
