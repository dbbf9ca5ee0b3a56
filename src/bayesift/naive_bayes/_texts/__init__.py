"""Texts: their tokens, the counts of those by class, and the words that explain a score."""
