"""Three ways for an agent to learn that it has a task (benchmarking paper, section 5)."""

import random
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Literal

from peerveil.errors import UnavailableError
from peerveil.transport.tasks_api import HOLD_SECONDS

Orchestration = Literal["wait", "interval", "notify"]


@dataclass(frozen=True)
class Position:
    """The paper's s, q and l. With no run under way they are 0, 1 and anything."""

    round: int = 0
    finished: int = 1
    size: int = 2


@dataclass(frozen=True)
class SleepRule:
    factor: float = 1.0
    arrival_interval: float = 600.0
    tick: float = 1.0

    def draw(self, position: Position, chance: random.Random) -> float:
        """Uniform between one tick and f (t / 2^s) (l - q) / (l - 1)."""
        awaited = (position.size - position.finished) / max(position.size - 1, 1)
        longest = self.factor * self.arrival_interval / 2**position.round * awaited
        return chance.uniform(self.tick, max(self.tick, longest))


class Pacer:
    """`wait`: the provider holds the request, so there is no pause between two."""

    hold: float = HOLD_SECONDS
    address: str | None = None
    """Where the provider is to call."""

    def __init__(self) -> None:
        self._stopped, self._woken = threading.Event(), threading.Event()

    @property
    def stopped(self) -> bool:
        return self._stopped.is_set()

    def stop(self) -> None:
        self._stopped.set()
        self._woken.set()

    def pause(self, position: Position, round_seconds: float) -> None:
        """Returns when it is time to ask again."""

    def back_off(self, failures: int) -> None:
        # The jitter keeps thousands of agents from coming back in the same second.
        self._stopped.wait(random.SystemRandom().uniform(0.5, 1) * min(0.5 * 2 ** min(failures, 10), 60))


class IntervalPacer(Pacer):
    hold = 0

    def __init__(self, rule: SleepRule) -> None:
        super().__init__()
        self._rule = rule

    def pause(self, position: Position, round_seconds: float) -> None:
        # Whatever the settings, an agent must not sleep through a round.
        self._stopped.wait(min(self._rule.draw(position, random.SystemRandom()), round_seconds / 2))


class NotifyPacer(Pacer):
    """A call carries no data, so anyone who makes one causes a look and nothing more."""

    hold = 0

    def __init__(self, host: str, port: int, address: str | None = None) -> None:
        super().__init__()
        woken = self._woken

        class Doorbell(BaseHTTPRequestHandler):
            timeout = 5

            def do_POST(self) -> None:
                woken.set()
                self.send_response(204)
                self.end_headers()

            def log_message(self, *_arguments: object) -> None:
                pass

        try:
            self._server = ThreadingHTTPServer((host, port), Doorbell)
        except OSError as error:
            raise UnavailableError(
                f"Cannot listen on {host}:{port} ({error.strerror}). Give another --port."
            ) from None
        self.address = address or f"http://{host}:{self._server.server_port}"
        threading.Thread(target=self._listen, daemon=True).start()

    def pause(self, position: Position, round_seconds: float) -> None:
        self._woken.wait(min(HOLD_SECONDS, round_seconds / 2))  # a call can be lost, and a file can arrive
        self._woken.clear()

    def _listen(self) -> None:
        self._server.timeout = 1
        with self._server:
            while not self.stopped:
                self._server.handle_request()


def make_pacer(
    orchestration: Orchestration, rule: SleepRule, host: str, port: int, address: str | None = None
) -> Pacer:
    if orchestration == "notify":
        return NotifyPacer(host, port, address)
    return IntervalPacer(rule) if orchestration == "interval" else Pacer()
