"""The figures behind a grown tree, found again on request. A fit pays nothing for them."""
