"""What a history shows: steps, drift and suspects."""
