"""Benchmarks between competitors, and clusters across parties, without anyone seeing the data."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from peerveil.clustering.budget import Budget
    from peerveil.errors import PeerveilError
    from peerveil.groups.estimator import KLMeans
    from peerveil.member.budgets import Consent
    from peerveil.member.jobs import Jobs
    from peerveil.member.member import Member
    from peerveil.multi_party_kmeans import MultiPartyKMeans
    from peerveil.reports.saving import save_report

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

# Imported on first use: scikit-learn alone takes longer than a whole member command.
_HOMES = {
    "Budget": "clustering.budget",
    "Consent": "member.budgets",
    "Jobs": "member.jobs",
    "KLMeans": "groups.estimator",
    "Member": "member.member",
    "MultiPartyKMeans": "multi_party_kmeans",
    "PeerveilError": "errors",
    "save_report": "reports.saving",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'peerveil' has no attribute {name!r}")
    return getattr(import_module(f"peerveil.{_HOMES[name]}"), name)
