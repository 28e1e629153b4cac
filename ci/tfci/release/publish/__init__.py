"""Staging what was verified, and publishing what was staged."""
