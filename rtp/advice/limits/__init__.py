"""Time limits for task types, simple enough for a scheduler's own configuration to compute."""

DEFAULT_QUANTILE = 0.99
