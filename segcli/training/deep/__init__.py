"""Training the deep look. Only `descent` imports PyTorch."""
