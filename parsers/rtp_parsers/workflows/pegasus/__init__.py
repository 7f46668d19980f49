"""Pegasus: kickstart records, and the submit folders that hold them beside HTCondor's files."""
