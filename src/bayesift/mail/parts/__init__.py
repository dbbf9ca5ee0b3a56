"""Finds the parts of a message, and the text in each kind of part."""
