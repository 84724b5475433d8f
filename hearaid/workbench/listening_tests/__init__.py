"""Listening tests. All sound is made beforehand, so that no method's speed can be noticed in a trial."""
