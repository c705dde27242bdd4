"""A share of the lost time, in words."""


def share_text(share: float) -> str:
    """Never round up to 100%."""
    return f"{1 if share > 0.99999 else min(share, 0.99):.0%}"
