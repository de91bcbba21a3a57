"""Running functions in other processes, or on other machines."""
