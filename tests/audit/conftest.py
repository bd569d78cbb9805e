import pytest

from tests.audit.support import opened


@pytest.fixture
def client(state):
    return state.client


@pytest.fixture
async def log(state):
    async with opened() as keyed:
        yield keyed
