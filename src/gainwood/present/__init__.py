"""Text, working, rules, pictures and the report."""
