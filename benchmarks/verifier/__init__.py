"""Fitting the geometric verifier's weights."""
