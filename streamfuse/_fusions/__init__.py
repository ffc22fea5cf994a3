"""The formulas: what a hit is worth in one source, and how the sources combine."""
