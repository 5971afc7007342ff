"""The subcommands of `lit evaluate` that concern images."""
