"""The speed benchmark. Each module with a `comparisons` function is a group of cases."""
