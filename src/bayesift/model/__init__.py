"""Turns tokens into log odds. It sees no mail and no store."""
