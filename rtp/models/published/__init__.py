"""The models of Maros et al. (Spark applications) and Monge et al. (workflow tasks), and their baselines."""
