"""Measure icdseq and its peers. docs/benchmarks.md gives the method and holds the tables."""
