"""What the review page shows: doubtful mail, tallies of verdicts, and views of the ledger."""

from bayesift.review.recorder import Recorder

__all__ = ["Recorder"]
