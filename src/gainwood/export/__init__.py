"""The tree as SQL, Python, ONNX and DOT."""
