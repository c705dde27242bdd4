"""What ends a run: each module reports on one kind of plan."""
