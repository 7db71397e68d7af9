"""CCM Pixel-DA (2023): segment, translate each crop from real to simulated, then estimate its pose with DenseFusion."""
