"""The sums that models keep of their data."""
