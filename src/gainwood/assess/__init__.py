"""Validation, the leak audit, stability and drift."""
