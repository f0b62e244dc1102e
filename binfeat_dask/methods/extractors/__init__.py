"""Methods that make new columns out of all the columns, without labels."""
