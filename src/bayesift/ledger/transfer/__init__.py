"""The export file: JSON Lines with a header, lessons, facts about senders, and a closing record."""

from bayesift.ledger.transfer.reading import Export, open_export
from bayesift.ledger.transfer.writing import write_export

__all__ = ["Export", "open_export", "write_export"]
