"""Reading and writing: pictures, label maps, data folders, configs and models."""
