"""Projects made from a seed, whose true numbers are known."""
