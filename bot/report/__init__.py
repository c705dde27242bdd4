"""A comparison as a comment, a page, JSON and terminal lines."""
