"""What benchbot itself costs in time, memory and disk, measured from outside."""
