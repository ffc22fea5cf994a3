from functools import partial

import anyio
import pytest
from hypothesis import settings

from streamfuse import Source, afuse, fuse
from tests.support.loops import REAL
from tests.support.sources import one_by_one

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


@pytest.fixture(params=REAL)
def anyio_backend(request):
    return request.param


@pytest.fixture(params=["fuse lists", "fuse iterators", "afuse lists", "afuse hits", "afuse pages"])
def run(request):
    """`fuse` for `{name: list}`, through each way in that a list can take."""
    function, form = request.param.split()
    convert = {
        "lists": lambda hits: hits,
        "iterators": iter,
        "hits": one_by_one,
        "pages": lambda hits: one_by_one(hits[n : n + 2] for n in range(0, len(hits), 2)),
    }[form]

    def wrap(source):
        if isinstance(source, Source):
            return source.__replace__(hits=wrap(source.hits))
        return convert(source) if isinstance(source, list) else source

    def run(sources, *args, **options):
        sources = {name: wrap(source) for name, source in sources.items()}
        if function == "fuse":
            return fuse(sources, *args, **options)
        return anyio.run(partial(afuse, sources, *args, **options))

    return run
