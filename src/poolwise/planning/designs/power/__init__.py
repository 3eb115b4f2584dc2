"""The exact chance that `estimate` gives the right verdict, or that `compare` tells two groups apart."""
