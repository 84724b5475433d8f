"""Bando et al.: Bayesian robust non-negative matrix and tensor factorisation."""
