"""HTCondor and DAGMan: event logs, job and machine ads, DAGs and submit files."""
