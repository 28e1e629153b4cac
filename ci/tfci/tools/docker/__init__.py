"""The Docker engine and its client. The SDK is slow to import, so import its users late."""
