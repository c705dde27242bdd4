"""Finding the commit that made a row worse."""
