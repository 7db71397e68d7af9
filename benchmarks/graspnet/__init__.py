"""Scoring GraspNet predictions: by its force-closure AP, and by picking in physics."""
