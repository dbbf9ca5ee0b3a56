"""Measures methods on labelled data, in memory."""
