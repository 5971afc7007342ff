"""Makes treated brains, and other scanners' pictures of them, out of pre-operative cases."""
