"""Wheels and archives: making, verifying and publishing them."""
