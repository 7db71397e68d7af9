"""Stand-ins for the devices that speak their protocols on loopback, backed by the PyBullet world."""
