"""The survival parts of `lit train` and `lit evaluate`. Each module has HELP, `add_arguments` and `run`."""
