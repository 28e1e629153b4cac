"""CI orchestration for Bazel-built ML repositories. The command line is its only interface."""

__version__ = "0.1.0"
