"""A run of the `members` protocol with no network, one round at a time."""

from datetime import UTC, datetime

from cryptography.hazmat.primitives.asymmetric import ec

from peerveil.benchmarking.members import aggregator
from peerveil.benchmarking.members.messages import Advertisement, Round, Task
from peerveil.benchmarking.members.participant import Participant
from peerveil.benchmarking.members.roster import Roster
from peerveil.identity.certificates import Role, create_root, issue
from peerveil.identity.credentials import Credentials, new_key, public_key
from peerveil.mpc.secure_sum import deliver

NOW = datetime(2025, 4, 1, tzinfo=UTC)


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
        self.programme, self.members = programme, certified(len(answers))
        self.participants = [
            Participant.begin(member, programme, "2025-Q1", own, own if place < changed else ())
            for place, (member, own) in enumerate(zip(self.members, answers, strict=True))
        ]
        self.advertisements = [participant.advertisement() for participant in self.participants]

    def task(self, round, **content):
        return Task(period="2025-Q1", attempt=1, round=round, **content)

    def share_task(self):
        return self.task(Round.SHARE, roster=tuple(self.advertisements))

    def unmask_task(self):
        dropped = tuple(place for place in self.envelopes if place not in self.masked)
        return self.task(Round.UNMASK, survivors=tuple(self.masked), dropped=dropped)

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
        read = [Advertisement.from_json(signed.body) for signed in self.advertisements]
        roster = Roster(self.programme, "2025-Q1", self.advertisements, read)
        return aggregator.tally(roster, list(self.envelopes), self.masked, revealed)

    def finish(self, leaves_in=None):
        def absent(round):
            return {place for place, last in (leaves_in or {}).items() if last is round}

        self.share(absent(Round.SHARE))
        self.mask(absent(Round.MASK))
        return self.tally(self.unmask(absent(Round.UNMASK)))

    def _ask(self, places, absent, task_for):
        return {
            place: self.participants[place].answer(task_for(place), [], NOW)
            for place in places
            if place not in absent
        }
