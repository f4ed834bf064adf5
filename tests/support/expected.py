"""What a real platform must release. Two parties together hold all lasting keys, and so know the draws."""

import hashlib

from peerveil.benchmarking.draws import Subject
from peerveil.labels import context
from peerveil.provider import schema as provider_schema
from peerveil.storage.lasting_keys import StoredKeys
from peerveil.trustee import schema as trustee_schema
from support import reference


def draw_keys(provider, authority):
    """Of shares 0, 1 and 2."""
    first = StoredKeys(provider.database, provider_schema.lasting_keys, provider.credentials).load()
    second = StoredKeys(authority.ledger, trustee_schema.lasting_keys, authority.trustee).load()
    return [*first.for_draws, second.for_draws[1]]


def subject_of(name, pseudonyms):
    return Subject(name, hashlib.sha256(context("roster members", *sorted(pseudonyms))).hexdigest())


def expected_figures(keys, programme, period, name, answers, sides=None):
    """`answers` has each member of the roster, by pseudonym. For exact figures, all count as changed.

    `sides` has the numerator and denominator of each pooled KPI, by pseudonym and then by name.
    """
    subject = subject_of(name, answers)

    def figures(kpi):
        members = [member for member, own in answers.items() if kpi.name in own]
        values = [answers[member][kpi.name] for member in members]
        both = [sides[member][kpi.name] for member in members] if kpi.pooled else ()
        return reference.column(keys, period, subject, kpi, programme.policy, values, both)

    return {kpi.name: figures(kpi) for kpi in programme.kpis}


def expected_of(platform, release, answers, host=None, provider=None):
    """For a group's release. `answers` is by member, and `host` is the largest of several groups."""
    [group] = [each for each in release.groups if host in (None, each.label)]
    return expected_figures(
        draw_keys(provider or platform.provider, platform.authority),
        platform.programme,
        release.period,
        f"group {group.id}",
        {member.credentials.holder.pseudonym: own for member, own in answers.items()},
    )
