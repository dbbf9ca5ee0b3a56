"""What the models share: predicting, learning by sums, Dask and the model file."""
