"""Doing rtp's work on a Spark cluster. Only `mllib` imports pyspark before it is needed."""
