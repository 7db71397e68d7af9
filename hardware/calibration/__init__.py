"""Finding the camera and the table from a printed board and a few touches."""
