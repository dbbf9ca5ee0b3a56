"""Reads a page as a browser would show it, without laying it out."""
