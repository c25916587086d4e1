import os
import shutil
import socket
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import pytest

from tests.conftest import require
from tests.export import running


@pytest.fixture(scope="session")
def postgres():
    """A connection to a server of our own, on loopback, in a temporary folder."""
    import psycopg

    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    require(initdb, "a PostgreSQL server (Debian's package postgresql)")
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
    with tempfile.TemporaryDirectory(prefix="gainwood-postgres-") as folder:
        data, password, secret = Path(folder, "data"), Path(folder, "password"), os.urandom(16).hex()
        password.write_text(secret)
        if user:
            for each in (folder, password):
                shutil.chown(each, user)

        def run(program, *arguments):
            command = [Path(initdb).resolve().with_name(program), "-D", data, *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "-U", "tests", "-A", "password", f"--pwfile={password}", "-E", "UTF8", "--no-locale", "-N")
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        # Far from UTC, so that an export that leans on the session's time zone fails.
        settings = f"-h 127.0.0.1 -p {port} -k '' -c fsync=off -c jit=off -c timezone=America/New_York"
        run("pg_ctl", "-o", settings, "-l", Path(folder, "log"), "-w", "start")
        try:
            address = {"host": "127.0.0.1", "port": port, "dbname": "postgres"}
            with psycopg.connect(**address, user="tests", password=secret, autocommit=True) as connection:
                yield connection
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


@pytest.fixture
def database(request):
    """Gives a dialect's `run(frame, select list)`."""

    def runner(dialect):
        if dialect == "postgres":
            return partial(running.in_postgres, request.getfixturevalue("postgres"))
        return {"duckdb": running.in_duckdb, "sqlite": running.in_sqlite}[dialect]

    return runner


@pytest.fixture(params=["duckdb", "sqlite", "postgres", "python", "onnx"])
def check(request, database):
    """Asserts, once per engine, that a model's export agrees with the model on a frame."""
    run = {"python": running.by_python, "onnx": running.by_onnx}.get(request.param)
    run = run or partial(running.by_sql, dialect=request.param, run=database(request.param))
    return lambda model, frame: running.assert_agrees(model, frame, run(model, frame))
