"""The GitHub Action. Start reading in `stages`."""
