from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pytest
from sqlalchemy import delete
from support import harness

from peerveil.clustering.spec import JobSpec, Method
from peerveil.member.budgets import Consent
from peerveil.member.jobs import LEDGER, Jobs
from peerveil.member.pacing import Pacer
from peerveil.provider.api.guards import RateLimit
from peerveil.provider.client.jobs import OperatorJobs
from peerveil.provider.clustering.schema import jobs, parties
from peerveil.provider.provider import Settings


class Consortium:
    """Three members with rows around three centres, a fourth who is in no job, and their operator."""

    def __init__(self, platform):
        self.platform, self.operator = platform, OperatorJobs(platform.folder / "provider")
        *self.parties, self.outsider = [Jobs(each, platform.clock) for each in platform.members]
        random = np.random.default_rng(0)
        self.centres = np.array([[-5.0, -5, 0, 5], [0, 5, -5, -5], [5, -5, 5, 0]])
        self.rows = [np.tile(self.centres, (n, 1)) + random.normal(0, 0.5, (3 * n, 4)) for n in (90, 150, 60)]
        self.threads, self.pacers = ThreadPoolExecutor(6), []

    def create(self, method="masked", **settings):
        defaults = {"n_clusters": 3, "bounds": [(-8, 8)] * 4, "seed": 1, "max_iter": 8}
        names = [party.name for party in self.parties]
        spec = JobSpec.build(parties=names, columns=list("wxyz"), method=method, **defaults | settings)
        return self.operator.create(spec).spec

    def prepare(self, spec, place):
        party = self.parties[place]
        return party.prepare(party.open_job(spec.job), self.rows[place])

    def join(self, spec, place, prepared=None, pacer=None, **changes):
        """Gives a future of the party's outcome."""
        budget = spec.budget if spec.method is Method.PRIVATE else None
        consent = Consent(**{"method": spec.method, "budget": budget} | changes)
        self.pacers.append(pacer := pacer or Pacer())
        prepared = prepared or self.prepare(spec, place)
        return self.threads.submit(self.parties[place].join, prepared, consent, pacer)

    def run(self, spec, **changes):
        return [each.result(120) for each in [self.join(spec, place, **changes) for place in range(3)]]

    def view(self, spec):
        return next(view for view in self.operator.listed().jobs if view.spec.job == spec.job)

    def send(self, spec, place, round_number, message):
        path = f"/v1/jobs/{spec.job}/rounds/{round_number}"
        self.platform.members[place].provider.request("PUT", path, message)

    def stop(self):
        for pacer in self.pacers:
            pacer.stop()
        for view in self.operator.listed().jobs:
            self.operator.cancel(view.spec.job)
        self.threads.shutdown()


@pytest.fixture(scope="module")
def shared_platform(tmp_path_factory):
    platform = harness.Platform(tmp_path_factory.mktemp("jobs"), harness.programme())
    platform.enrol(Retail=4)
    yield platform
    platform.stop()


@pytest.fixture
def consortium(shared_platform):
    """Setting up a platform takes longer than most jobs, so one is wiped of jobs and used again."""
    yield (made := Consortium(shared_platform))
    made.stop()
    with shared_platform.provider.database.write() as connection:
        connection.execute(delete(parties))
        connection.execute(delete(jobs))
    for member in shared_platform.members:
        (member.folder / LEDGER).unlink(missing_ok=True)
    shared_platform.provider.settings, shared_platform.app.state.rate_limit = Settings(), RateLimit()


@pytest.fixture
def make_consortium(make_platform):
    with ExitStack() as made:

        def make(database=None, **changes):
            (platform := make_platform(database, **changes)).enrol(Retail=4)
            made.callback((consortium := Consortium(platform)).stop)
            return consortium

        yield make


@pytest.fixture
def consortium_on_either(either_database, make_consortium, request):
    return make_consortium(either_database) if either_database else request.getfixturevalue("consortium")
