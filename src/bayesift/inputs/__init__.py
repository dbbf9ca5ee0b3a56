"""Where messages and labelled data come from."""
