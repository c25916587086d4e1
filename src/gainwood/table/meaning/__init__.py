"""What a column of text cells means: numbers, dates or levels."""
