"""A run of the `members` protocol with no network, one round at a time."""

from datetime import UTC, datetime

from cryptography.hazmat.primitives.asymmetric import ec

from peerveil.benchmarking.members import aggregator
from peerveil.benchmarking.members.messages import Round, Task
from peerveil.benchmarking.members.participant import Participant
from peerveil.benchmarking.members.roster import Roster
from peerveil.benchmarking.release import GroupName
from peerveil.identity.certificates import Role, create_root, issue
from peerveil.identity.credentials import Credentials, new_key, public_key
from peerveil.mpc.secure_sum import deliver

NOW = datetime(2025, 4, 1, tzinfo=UTC)
RETAIL = GroupName(id=1, label="Retail")


def certified(count):
    """Members of one new authority."""
    root_key = ec.generate_private_key(ec.SECP256R1())
    root, keys = create_root(root_key, NOW), [new_key() for _ in range(count)]
    certificates = [
        issue(root_key, public_key(key), Role.MEMBER, f"m{index}", NOW) for index, key in enumerate(keys)
    ]
    return [
        Credentials(provider="", authority="", root=root, certificate=certificate, key=key)
        for key, certificate in zip(keys, certificates, strict=True)
    ]


class Run:
    def __init__(self, programme, answers, changed=1000):
        """The first `changed` members say that their answers have changed."""
        self.programme, self.members, self.attempt = programme, certified(len(answers)), 1
        self.provider = self.members[0].model_copy(update={"key": new_key()})  # it signs nothing here
        self.participants = [
            Participant.begin(member, programme, "2025-Q1", own, own if place < changed else (), RETAIL)
            for place, (member, own) in enumerate(zip(self.members, answers, strict=True))
        ]
        self.advertisements = [participant.advertisement() for participant in self.participants]

    def task(self, round, **content):
        return Task(period="2025-Q1", attempt=self.attempt, round=round, **content)

    def share_task(self):
        return self.task(Round.SHARE, roster=tuple(self.advertisements), groups=(RETAIL,))

    def unmask_task(self):
        dropped = tuple(place for place in self.envelopes if place not in self.masked)
        return self.task(Round.UNMASK, survivors=tuple(self.masked), dropped=dropped)

    def restart(self, places):
        """The next attempt, with these members alone. They get new places, in this order."""
        self.attempt += 1
        self._ask(places, (), lambda _: self.task(Round.ADVERTISE))
        self.members = [self.members[place] for place in places]
        self.participants = [self.participants[place] for place in places]
        self.advertisements = [participant.advertisement() for participant in self.participants]

    def share(self, absent=()):
        self.envelopes = self._ask(range(len(self.participants)), absent, lambda _: self.share_task())

    def mask(self, absent=()):
        def task_for(place):
            return self.task(
                Round.MASK, senders=tuple(self.envelopes), envelopes=deliver(self.envelopes, place)
            )

        self.masked = self._ask(self.envelopes, absent, task_for)

    def unmask(self, absent=()):
        return self._ask(self.masked, absent, lambda _: self.unmask_task())

    def tally(self, revealed):
        roster = Roster(self.programme, self.share_task())
        return aggregator.tally(roster, list(self.envelopes), self.masked, revealed, self.provider)

    def finish(self, leaves_in=None):
        def absent(round):
            return {place for place, last in (leaves_in or {}).items() if last is round}

        self.share(absent(Round.SHARE))
        self.mask(absent(Round.MASK))
        return self.tally(self.unmask(absent(Round.UNMASK)))

    def _ask(self, places, absent, task_for):
        return {
            place: self.participants[place].answer(task_for(place), [], NOW, ())
            for place in places
            if place not in absent
        }
