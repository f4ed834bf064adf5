"""A panel, its period keys and members' submissions, with no server and no database.

`python tests/support/panel_in_memory.py`, with `tests` on the path, writes tests/vectors/panel.json anew.
"""

import json
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric import ec

from peerveil.benchmarking.closing import Closing, Plan, Report, SubmissionList
from peerveil.benchmarking.period_keys import PeriodKey, SignedKeys, verify_keys
from peerveil.benchmarking.release import CutName, GroupName, LeftOut, Release, roster_digest
from peerveil.benchmarking.submission import SubmissionValidator, make_submission
from peerveil.clock import system_clock
from peerveil.identity.certificates import Role, create_root, issue
from peerveil.identity.cosigned import Cosigned
from peerveil.identity.credentials import Credentials, new_key, public_key
from peerveil.identity.panel import Panel, Party, Seat
from peerveil.identity.seals import SealingKey
from peerveil.programme.record import pack
from peerveil.reasons import Cause
from support import harness, reference

PERIOD, RETAIL = "2025-Q1", GroupName(id=1, label="Retail")
CUTS = [CutName(criterion="Sector", value="Retail")]


class PanelInMemory:
    def __init__(self):
        self.programme, self._root_key = harness.programme(), ec.generate_private_key(ec.SECP256R1())
        self._root = create_root(self._root_key, system_clock())
        self.parties = [self.certified(seat.role, "party") for seat in Seat]
        self.trust, self.private_keys = self.parties[0].trust, [new_key() for _ in Seat]
        names = "Example Association", "Example Auditors", "Example University"
        self.panel = Panel(
            number=1,
            seats=[
                Party(name=n, certificate=p.certificate) for n, p in zip(names, self.parties, strict=True)
            ],
        )
        self.signed_keys = SignedKeys(panel=self.cosign(self.panel), keys=[self.key(seat) for seat in Seat])
        self.keys = verify_keys(self.trust, self.signed_keys, self.programme.digest, PERIOD)

    def certified(self, role, pseudonym):
        key = new_key()
        certificate = issue(self._root_key, public_key(key), role, pseudonym, system_clock())
        return Credentials(provider="", authority="", root=self._root, certificate=certificate, key=key)

    def cosign(self, document):
        return Cosigned.of(*(party.sign(document) for party in self.parties))

    def key(self, seat, **changes):
        key = PeriodKey(
            programme=self.programme.digest,
            period=PERIOD,
            panel=self.panel.digest,
            made_at=system_clock(),
            key=SealingKey(self.private_keys[seat]).public,
        )
        return self.parties[seat].sign(key.model_copy(update=changes))

    def validator(self, seat):
        key = SealingKey(self.private_keys[seat])
        return SubmissionValidator(seat, self.trust, self.programme, self.keys, key)

    def submission(self, member, number=0, group=RETAIL, **options):
        answers = harness.answers_of(number)
        return make_submission(member, self.programme, self.keys, group, answers, answers, 1, **options)

    def closing(self, groups, rosters, reported=((), (), ()), period=PERIOD, cuts=()):
        listing = self.parties[0].sign(
            SubmissionList.model_construct(
                programme=self.programme.digest,
                period=period,
                keys=self.signed_keys,
                groups=tuple(groups),
                cuts=cuts,
            )
        )
        reports = [
            party.sign(Report(listing=listing.digest, revocations=0, failures={Cause.BAD_SEAL: digests}))
            for party, digests in zip(self.parties, reported, strict=True)
        ]
        plan = Plan(reports=[report.digest for report in reports], rosters=rosters)
        return Closing(listing=listing, reports=reports, plan=self.parties[0].sign(plan))

    def release(self, digests):
        figures = {
            kpi.name: reference.figures(
                kpi, [harness.answers_of(n)[kpi.name] for n in range(15)], 15, self.programme.policy
            )
            for kpi in self.programme.kpis
        }
        return Release(
            version=3,
            programme=self.programme.digest,
            period=PERIOD,
            groups=[RETAIL],
            members=len(digests),
            roster=roster_digest(self.programme.digest, PERIOD, digests),
            released_at=system_clock(),
            figures=figures,
            panel=self.panel.digest,
            left_out=LeftOut(reported=(0, 0, 0), no_room=0),
        )


def write_vector(path):
    world, drawn = PanelInMemory(), [bytes(range(start, start + 32)) for start in (0, 100, 200)]
    members, draws = [world.certified(Role.MEMBER, f"example{n}") for n in range(15)], iter(drawn)
    first = world.submission(members[0], random_bytes=lambda _: next(draws), cuts=CUTS)
    signed = [members[0].sign(first), *(m.sign(world.submission(m, n)) for n, m in enumerate(members) if n)]
    digests, answers = sorted(each.digest for each in signed), harness.answers_of(0)
    vector = {
        "about": "Documents are as they are sent, and other bytes are in hex. `drawn` is k0, k1 and k2. "
        "Seals and own copies are random, so open them with `private_keys` and the member's key.",
        "member": json.loads(members[0].to_json()),
        "programme": world.programme.digest,
        "period": PERIOD,
        "keys": json.loads(world.signed_keys.to_json()),
        "panel_digest": world.panel.digest,
        "keys_digest": world.keys.digest,
        "private_keys": [key.hex() for key in world.private_keys],
        "record": pack(world.programme.kpis, answers, answers).hex(),
        "drawn": [key.hex() for key in drawn],
        "submission": json.loads(signed[0].to_json()),
        "submission_digest": signed[0].digest,
        "release": json.loads(world.cosign(world.release(digests)).to_json()),
        "submissions": digests,
    }
    path.write_text(json.dumps(vector, indent=2) + "\n")


if __name__ == "__main__":
    write_vector(Path(__file__).parents[1] / "vectors" / "panel.json")
