"""What every part needs: private files, locks, safe text for terminals, and checked settings."""
