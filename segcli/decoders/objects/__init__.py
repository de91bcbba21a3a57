"""The decoder that tells touching objects apart."""
