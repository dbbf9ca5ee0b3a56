"""Reading on several cores, or on a cluster."""
