"""The GitHub Action. `stages` tells its story from the event to the comment."""
