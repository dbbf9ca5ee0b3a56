"""The textbook methods, one to a file, and what they share."""
