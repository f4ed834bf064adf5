"""The states of periods, rosters and jobs, as they are stored and sent. A run's state is its `Round`."""

from enum import StrEnum, auto


class PeriodState(StrEnum):
    OPEN = auto()
    CLOSED = auto()
    RELEASED = auto()


class RosterState(StrEnum):
    WAITING = auto()
    RELEASED = auto()
    FAILED = auto()


class JobState(StrEnum):
    JOINING = auto()
    RUNNING = auto()
    MEDIATING = auto()
    FINISHED = auto()
    FAILED = auto()
    CANCELLED = auto()


UNDER_WAY = (JobState.JOINING, JobState.RUNNING, JobState.MEDIATING)
