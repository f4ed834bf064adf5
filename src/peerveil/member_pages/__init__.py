"""The member's application as one HTML file, and the routes that serve it. Its scripts are in `browser/`."""
