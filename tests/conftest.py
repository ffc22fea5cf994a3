import pytest
from hypothesis import settings

from tests.support.loops import REAL

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


@pytest.fixture(params=REAL)
def anyio_backend(request):
    return request.param
