"""The independent organisation that vets members, issues certificates and approves the programme."""
