"""Methods that rank the columns and keep the best."""
