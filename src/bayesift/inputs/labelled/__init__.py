"""Labelled data: indexes of messages, and tables of labels and texts."""
