"""What starts a run: each module turns one kind of event into a decision."""
