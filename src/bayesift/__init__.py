"""A Bayesian spam filter for Chinese and English mail and short texts."""
