"""Where a ledger and its snapshots lie: in a folder, in memory, or shared by many nodes."""
