"""The asynchronous driver: readers, the deadline and snapshots."""
