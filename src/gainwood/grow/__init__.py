"""Methods, growth and pruning."""
