"""Keeps a model in step with a store, and turns its log odds into verdicts, for `Filter`."""
