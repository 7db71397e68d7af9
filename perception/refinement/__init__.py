"""Refining and verifying poses from colour alone."""
