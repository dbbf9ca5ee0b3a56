"""Measures bayesift beside its peers. Each module has `run(corpora)`, which prints a table."""
