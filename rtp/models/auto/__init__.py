"""The default model: a scaling law, corrected by a Gaussian process, with calibrated quantiles."""
