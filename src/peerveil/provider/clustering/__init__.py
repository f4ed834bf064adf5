"""Clustering jobs, with the provider as the mediator."""
