"""The ways to turn a message's sums into log odds."""
