"""What a user can say about a picture. Nothing here knows of models."""
