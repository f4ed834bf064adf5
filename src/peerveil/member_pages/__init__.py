"""The member's pages: templates and routes. Their scripts are in `browser/`."""
