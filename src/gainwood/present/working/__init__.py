"""The working behind a split and a whole tree, for `splits` and `steps`."""
