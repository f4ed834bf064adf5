"""The operator's client for jobs."""

from datetime import datetime
from pathlib import Path

from peerveil.clustering.spec import JobSpec
from peerveil.provider.folder import load_credentials, operator_token
from peerveil.transport.client import Client
from peerveil.transport.jobs_api import JobList, JobView, NewJob, checked_id

_BASE = "/v1/operator/jobs"


class OperatorJobs:
    def __init__(self, folder: Path) -> None:
        token = operator_token(folder)
        self._client = Client(load_credentials(folder).provider, token=token)

    def create(self, spec: JobSpec, deadline: datetime | None = None) -> JobView:
        """The spec's parties are members' ids, and they must all join by the deadline."""
        return self._client.send("POST", _BASE, NewJob(spec=spec, deadline=deadline), JobView)

    def listed(self) -> JobList:
        return self._client.get(_BASE, JobList)

    def cancel(self, job: str) -> JobView:
        return self._client.send("POST", f"{_BASE}/{checked_id(job)}/cancellation", None, JobView)
