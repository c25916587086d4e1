"""The fitted tree as typed data, and prediction."""
