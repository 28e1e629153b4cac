"""Reproducing a failure, and finding the commit that caused it."""
