"""Clinical tables: reading, describing, validating and explaining."""
