"""The ways in: commands, the daemon, the IMAP watcher and the review page. Each calls `Filter`."""
