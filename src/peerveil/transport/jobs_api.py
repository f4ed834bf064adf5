"""What the operator, the parties and the provider say about a clustering job."""

import re

from pydantic import AwareDatetime, Field

from peerveil.clustering.spec import JobSpec
from peerveil.errors import InputError
from peerveil.model import Model, Text
from peerveil.states import JobState
from peerveil.transport.tasks_api import RoundProgress

JOB_ID = r"^[0-9a-f]{1,32}$"


class NewJob(Model):
    spec: JobSpec
    deadline: AwareDatetime | None = None
    """For joining. By default in a day."""


class JobView(Model):
    spec: JobSpec
    state: JobState
    round: int
    deadline: AwareDatetime | None
    """For the awaited."""
    awaited: tuple[str, ...]
    note: str | None
    """Why it ended early."""


class JobList(Model):
    jobs: tuple[JobView, ...]


class JobStatus(RoundProgress):
    state: JobState
    round: int = Field(ge=0)
    deadline: AwareDatetime | None
    note: str | None
    reply: bytes | None
    """The mediator's answer to the caller's message in the round before."""


class Withdrawal(Model):
    reason: Text = ""


def checked_id(job: str) -> str:
    if not re.fullmatch(JOB_ID, job):
        raise InputError(f"{job[:40]!r} is not a job's id. Take the id from `peerveil cluster jobs`.")
    return job
