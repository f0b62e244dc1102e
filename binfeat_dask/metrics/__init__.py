"""Each measure of predictions, once."""
