"""Model files, in every format that was released, and the bundled models."""
