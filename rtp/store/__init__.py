"""A folder of Parquet tables, filled from logs: immutable files, one writer at a time, a manifest as the commit."""
