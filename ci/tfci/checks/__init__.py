"""Code checks."""
