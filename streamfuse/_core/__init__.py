"""The engine: it checks hits, accumulates them and proves rankings, with no I/O."""
