"""The logs of workflow systems and batch schedulers."""
