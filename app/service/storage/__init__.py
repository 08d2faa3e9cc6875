"""Batches, their lines and the decisions on them, in one SQLite file."""
