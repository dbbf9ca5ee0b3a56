"""Fits, uses and measures a MixedNB on tables in files, a block of rows at a time."""
