"""The errors that callers can catch, and how a source's trouble is put into words."""

from collections.abc import Mapping
lazy import logging
lazy import reprlib


class StreamfuseError(Exception):
    """The base of every error that streamfuse raises."""


class ConfigError(StreamfuseError, ValueError):
    """An argument is wrong. No source has been read."""


class SourceError(StreamfuseError):
    """A source broke a promise, a required source was lost, or every source failed.

    Attributes:
        source: The source at fault, or `None` if there are several.
        position: Where in that source the bad hit is, from 1, if one hit is at fault.
        causes: What each source that failed raised, by name.
    """

    def __init__(
        self,
        message: str,
        *,
        source: str | None = None,
        position: int | None = None,
        causes: Mapping[str, BaseException] = frozendict(),
    ) -> None:
        super().__init__(message)
        self.source = source
        self.position = position
        self.causes = dict(causes)
        if causes:
            self.__cause__ = next(iter(causes.values()))


def brief(value: object) -> str:
    """Quote a caller's value, cut short since it may be a whole document."""
    return reprlib.Repr(maxlevel=2, maxstring=80, maxother=80).repr(value)


def describe(error: BaseException) -> str:
    text = str(error)
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


def log_failure(source: str, what: str, error: BaseException) -> None:
    logging.getLogger("streamfuse").warning("source %r %s", source, what, exc_info=error)
