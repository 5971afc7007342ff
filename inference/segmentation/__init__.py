"""Networks, and the way from their output to labels."""
