"""Training the deep classifier. Only `crops` and `descent` import PyTorch."""
