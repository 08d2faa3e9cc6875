"""Training a line model. Only `schedule` and `tuning` can be imported without torch."""
