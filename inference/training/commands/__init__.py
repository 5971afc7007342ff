"""The subcommands of `lit train` that concern images."""
