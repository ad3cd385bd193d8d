"""Files in, frames out."""
