"""Test cases, JUnit in and out, and the verdict."""
