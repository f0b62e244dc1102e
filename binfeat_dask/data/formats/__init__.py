"""One module for each family of file formats; `read.read_table` picks among them."""
