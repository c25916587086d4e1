"""The tree as an SVG picture."""
