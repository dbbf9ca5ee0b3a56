"""Reads a message as a person would see it."""
