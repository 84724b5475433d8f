"""A phone's browser as extra microphones."""
