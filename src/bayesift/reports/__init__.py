"""What the evaluations of the filter and of tables share: measures, plots and the page."""
