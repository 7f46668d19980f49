"""Turns the bytes of Spark and workflow logs into typed records. `rtp_parsers.reading` is the way in."""
