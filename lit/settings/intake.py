"""Settings for intake."""
