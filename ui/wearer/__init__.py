"""The simple view, for the person who wears the hearing aid."""
