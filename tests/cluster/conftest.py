import pytest
from distributed import Client

from gainwood.cluster import procedure
from gainwood.cluster.pool import local_cluster
from tests.cluster.tools import InlinePool


@pytest.fixture
def inline(monkeypatch):
    monkeypatch.setattr(procedure, "connected", InlinePool().connected)


@pytest.fixture(scope="module")
def client():
    """Two worker processes. It is the current client only where a test says so."""
    with local_cluster(n_workers=2, threads_per_worker=1) as cluster, Client(cluster, set_as_default=False) as made:
        yield made
