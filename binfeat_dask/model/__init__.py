"""A pipeline as a fitted model: its predictions for new rows, and the columns that it relies on."""
