"""A share of the lost time, in words."""


def share_text(share: float) -> str:
    """Only the whole is 100%."""
    return f"{1 if share > 0.99999 else min(share, 0.99):.0%}"
