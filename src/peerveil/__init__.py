"""Benchmarks between competitors, and clusters across parties, without anyone seeing the data."""

# Lazy, since scikit-learn alone takes longer to load than a whole member command.
lazy from peerveil.clustering.budget import Budget
lazy from peerveil.errors import PeerveilError
lazy from peerveil.groups.estimator import KLMeans
lazy from peerveil.member.budgets import Consent
lazy from peerveil.member.jobs import Jobs
lazy from peerveil.member.member import Member
lazy from peerveil.multi_party_kmeans import MultiPartyKMeans
lazy from peerveil.reports.saving import save_report

__all__ = [
    "Budget",
    "Consent",
    "Jobs",
    "KLMeans",
    "Member",
    "MultiPartyKMeans",
    "PeerveilError",
    "save_report",
]
