"""Files, frames and built-in sets, each read into a `Dataset`."""
