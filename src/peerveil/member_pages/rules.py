"""The constants that the browser's code works by. browser/protocol/rules.js describes their shape."""

from typing import Any

from peerveil.benchmarking.protocols import PROTOCOLS
from peerveil.identity import key_file
from peerveil.identity.invitation import SECRET_SIZE
from peerveil.identity.panel import Seat
from peerveil.identity.signed import DOCUMENT_VERSION
from peerveil.labels import VERSION
from peerveil.programme.quantity import FAR_FROM_LAST
from peerveil.reports.report import REPORTED_PERIODS


def browser_rules() -> dict[str, Any]:
    return {
        "version": VERSION,
        "document_version": DOCUMENT_VERSION,
        "secret_size": SECRET_SIZE,
        "seats": [{"role": seat.role, "title": seat.title} for seat in Seat],
        "far_from_last": FAR_FROM_LAST,
        "reported_periods": REPORTED_PERIODS,
        "protocols": [protocol.for_browser() for protocol in PROTOCOLS.values()],
        "key_file": {
            "iterations": key_file.ITERATIONS,
            "max_iterations": key_file.MAX_ITERATIONS,
            "min_passphrase": key_file.MIN_PASSPHRASE,
            "max_bytes": key_file.MAX_BYTES,
        },
    }
