"""One module for each outside program."""
