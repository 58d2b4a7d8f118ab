import gc
import os

import pybullet as p
import pytest

# A worker holds every library and thousands of tests, and would search them for cycles again and again.
# The tests on the wall clock run without workers, and so with the collector as users have it.
if "PYTEST_XDIST_WORKER" in os.environ:
    gc.set_threshold(50_000)


@pytest.fixture(autouse=True, scope="session")
def _private_cache(tmp_path_factory):
    """Code compiled for one robot stays out of the user's cache folder. Workers of one run share it."""
    folder = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        folder = folder.parent
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VTM_BULLET_CACHE", str(folder / "cache"))
        yield


@pytest.fixture
def client():
    """A PyBullet world of the test's own."""
    client = p.connect(p.DIRECT)
    yield client
    if p.isConnected(client):
        p.disconnect(client)
