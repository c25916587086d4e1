import os
from pathlib import Path

import pytest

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
