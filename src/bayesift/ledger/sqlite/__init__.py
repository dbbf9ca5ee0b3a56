"""The ledger's database, in SQLite."""

from bayesift.system.locks import file_lock as file_lock
