"""`peerveil trustee`."""
