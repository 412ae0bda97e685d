"""Training models that predict returns."""
