"""Decision trees that people can read, check and ship."""
