"""Deaths by cause: lists of causes, counts, rates, hidden small counts and the report. See docs/statistics.md."""
