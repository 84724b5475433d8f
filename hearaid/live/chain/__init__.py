"""The audio path: all that runs in the callback."""
