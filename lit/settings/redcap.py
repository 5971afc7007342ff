"""Settings for redcap."""
