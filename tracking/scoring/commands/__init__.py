"""What `lit train progression` and `lit evaluate criteria` do."""
