"""MIIC: multivariate information-based inductive causation."""
