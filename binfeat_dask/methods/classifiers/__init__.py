"""Methods that predict the class."""
