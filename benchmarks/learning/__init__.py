"""Connects the synthetic generator and datasets to the trainers."""
