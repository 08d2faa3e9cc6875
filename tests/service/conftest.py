import pytest

from tests.service.client import running
from tests.service.fake_coder import FakeCoder


@pytest.fixture(scope="session")
def fake_coder():
    return FakeCoder()


@pytest.fixture(scope="session")
def service_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("service")


@pytest.fixture(scope="session")
def client(fake_coder, service_folder):
    """One service for most tests, each of which makes its own batches."""
    with running(fake_coder, service_folder / "review.sqlite") as client:
        yield client


@pytest.fixture
def gate(fake_coder):
    fake_coder.gate.clear()
    yield fake_coder.gate
    fake_coder.gate.set()
