"""The Docker engine and its client. Importing the SDK is slow, so import these modules late."""
