"""The rules of probability that naive Bayes stands on, and randomized-response surveys.

A probability is a number, or a text such as "25%", "1/4" or "0.25". Results are exact fractions,
unless a float went in.
"""

from bayesift.probability.rules import (
    chain_rule,
    conditional,
    likelihood_ratio,
    odds,
    posterior,
    posterior_odds,
    probability_from_odds,
    total_probability,
)
from bayesift.probability.survey import Survey, randomized_response, sample_size

__all__ = [
    "Survey",
    "chain_rule",
    "conditional",
    "likelihood_ratio",
    "odds",
    "posterior",
    "posterior_odds",
    "probability_from_odds",
    "randomized_response",
    "sample_size",
    "total_probability",
]
