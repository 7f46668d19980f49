"""The cheapest core count that meets a deadline."""
