import os
from pathlib import Path
from types import SimpleNamespace

import pytest

from gainwood.cli import run as run_command

ROOT = Path(__file__).parent.parent


def require(present, what):
    """Skip where something outside the project is absent; under CI it must be there."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    require(folder.is_dir(), "the test data in ../shared")
    return folder


@pytest.fixture(scope="session")
def examples():
    return ROOT / "examples"


@pytest.fixture
def cli(capsys):
    """Runs the command line in this process, and gives its `code`, `out` and `err`."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            run_command([str(each) for each in arguments])
        return SimpleNamespace(code=stopped.value.code or 0, **capsys.readouterr()._asdict())

    return run
