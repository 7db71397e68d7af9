"""GRASPA 1.0 (Bottarel et al. 2020): the board's regions and pose sets, and the benchmark's own XML files."""
