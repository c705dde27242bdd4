"""From runs to a `Comparison`: matching rows, judging them, and the gate."""
