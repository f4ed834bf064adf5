"""One party's shares of a batch, for one run of KPIs at a time. Those of a large cut do not fit in memory."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import suppress
from tempfile import SpooledTemporaryFile, gettempdir

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from peerveil.benchmarking.submission import Shares
from peerveil.errors import UnavailableError
from peerveil.programme import record
from peerveil.programme.kpi import Kpi

MOST_BYTES = 2**27
"""Of shares that the circuit is given at once."""
_LANES = 32
"""A run's length is a multiple of this, since the circuit packs KPIs side by side."""


class HeldShares:
    """Members are added page by page. What waits on disk is under keys that exist only in this object."""

    def __init__(self, kpis: Sequence[Kpi], members: int) -> None:
        step = len(kpis)
        if 2 * members * record.record_size(kpis) > MOST_BYTES:
            widest = max(map(record.length, kpis))
            step = max(1, 8 * MOST_BYTES // (2 * members * widest) // _LANES) * _LANES
        offsets = record.offsets(kpis)
        self._runs = [
            _Run(kpis[at : at + step], offsets[at], in_memory=step >= len(kpis))
            for at in range(0, len(kpis), step)
        ]

    def add(self, page: Sequence[Shares]) -> None:
        shares = np.frombuffer(b"".join(share for both in page for share in both), np.uint8)
        bits = np.unpackbits(shares.reshape(2 * len(page), -1), axis=1, bitorder="little")
        for run in self._runs:
            run.write(np.packbits(bits[:, run.bits], axis=1, bitorder="little").tobytes())

    def runs(self) -> Iterator[tuple[Sequence[Kpi], list[Shares]]]:
        """For each run of KPIs, every member's shares of a record that holds only those."""
        return ((run.kpis, run.read()) for run in self._runs)

    def close(self) -> None:
        for run in self._runs:
            with suppress(OSError):  # a full disk, which `write` has told of
                run.file.close()


class _Run:
    def __init__(self, kpis: Sequence[Kpi], offset: int, in_memory: bool) -> None:
        self.kpis, self._size = kpis, record.record_size(kpis)
        self.bits = slice(offset, offset + sum(map(record.length, kpis)))
        self.file = SpooledTemporaryFile(max_size=0 if in_memory else 1)  # noqa: SIM115
        # The key is used once, so the counter can start at zero.
        self._cipher = Cipher(algorithms.AES(secrets.token_bytes(32)), modes.CTR(bytes(16)))
        self._encryptor = self._cipher.encryptor()

    def write(self, shares: bytes) -> None:
        try:
            self.file.write(self._encryptor.update(shares))
            self.file.flush()
        except OSError as error:
            raise UnavailableError(
                f"A large cut's shares cannot be kept in {gettempdir()} ({error.strerror}). Make room there, "
                "or name another folder in TMPDIR. The computation is then tried again."
            ) from None

    def read(self) -> list[Shares]:
        decryptor, size = self._cipher.decryptor(), self._size
        with self.file as file:
            file.seek(0)
            pairs = map(decryptor.update, iter(lambda: file.read(2 * size), b""))
            return [(both[:size], both[size:]) for both in pairs]
