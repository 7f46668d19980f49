"""Runtime models. Fitting may use scipy and scikit-learn; what is fitted predicts with numpy alone."""
