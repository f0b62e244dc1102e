"""Methods that add, copy, drop or weight training rows."""
