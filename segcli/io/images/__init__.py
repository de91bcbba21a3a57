"""Image files: decoding pictures, and encoding results."""
