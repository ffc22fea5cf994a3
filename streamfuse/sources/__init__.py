"""Helpers that turn other things into sources."""

from streamfuse.sources._blocking import blocking

__all__ = ["blocking"]
