"""Planning, checking and performing motion, the same way for every robot and backend."""
