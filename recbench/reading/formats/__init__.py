"""One module for each format, each of which gives a `Table`."""
