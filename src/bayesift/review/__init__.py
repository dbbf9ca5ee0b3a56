"""Looking back at the filter's work: past verdicts, doubtful mail and what is learned."""
