"""From a picture and a prompt to a mask: arrays in, arrays out."""
