"""What other core counts would do to a Spark run, found by scheduling its logged tasks again."""
