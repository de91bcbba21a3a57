"""Train, evaluate and predict, spread over workers. Nothing here prints."""
