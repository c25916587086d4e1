"""Files and frames to typed, encoded columns."""
