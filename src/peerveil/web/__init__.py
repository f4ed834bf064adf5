"""What any console needs: accounts, sessions, forms and rendering."""
