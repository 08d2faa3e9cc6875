"""Metrics, significance, audit and the report."""
