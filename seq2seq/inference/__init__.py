"""From lines to codes: terms, search, the ensemble, confidence and reasons for review."""
