"""Shows a robot that is only posed, in a window or for a picture."""
