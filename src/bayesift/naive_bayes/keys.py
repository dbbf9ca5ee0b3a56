"""The first release's pickles of a TokenVectorizer look for its index under this name."""

from bayesift.naive_bayes._arrays.index import Index

__all__ = ["Index"]
