"""Files to grids of named cells, and frames to files. Libraries do the parsing."""
