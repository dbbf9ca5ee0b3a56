"""The export file: JSON Lines with a header, the lessons, the senders, and a closing record."""

from bayesift.ledger.transfer.reading import open_export
from bayesift.ledger.transfer.writing import write_export

__all__ = ["open_export", "write_export"]
