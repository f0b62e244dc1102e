"""A store's results as one HTML file."""
