"""All that knows about tasks and time."""
