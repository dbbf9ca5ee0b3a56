"""Fits, uses and measures a model on tables in files, a block of rows at a time."""
