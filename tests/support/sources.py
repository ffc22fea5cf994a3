"""Sources that keep a record of what was done to them."""

import itertools

import anyio
import anyio.lowlevel


class Probe:
    """An async source that follows a script.

    A `Wait` sleeps, an exception is raised, and anything else is yielded.
    """

    def __init__(self, *script, then=()):
        self.given = 0
        self.closings = []  # the task of each
        self.reader = None
        self.hits = self._run(itertools.chain(script, then))

    async def _run(self, script):
        self.reader = anyio.get_current_task().id
        try:
            for step in script:
                if isinstance(step, Wait):
                    await anyio.sleep(step.seconds)
                elif isinstance(step, BaseException):
                    raise step
                else:
                    self.given += 1
                    yield step
        finally:
            self.closed_at = anyio.current_time()
            self.closings.append(anyio.get_current_task().id)

    @property
    def closed_properly(self):
        # One that was closed before it started has no `finally` to run.
        expected = [] if self.reader is None else [self.reader]
        return self.hits.ag_frame is None and self.closings == expected


class Wait:
    def __init__(self, seconds):
        self.seconds = seconds


HANG = Wait(float("inf"))


class Closable:
    """An endless async iterator that is no generator, so it must be closed even if unread."""

    def __init__(self):
        self.given = self.closed = 0

    def __aiter__(self):
        return self

    async def __anext__(self):
        self.given += 1
        return self.given - 1

    async def aclose(self):
        await anyio.lowlevel.checkpoint()
        self.closed += 1


def endless():
    return Probe(then=itertools.count())


async def one_by_one(hits):
    for hit in hits:
        yield hit


async def returning(value, after=0):
    await anyio.sleep(after)
    return value
