"""Tables: reading cells, choosing each column's kind, and weighing the columns."""
