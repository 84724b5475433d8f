"""The Tests screen: making, taking and reading listening tests."""
