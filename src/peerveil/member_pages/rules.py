"""The constants that the browser's code works by. browser/protocol/rules.js describes their shape."""

from typing import Any

from peerveil.benchmarking.protocols import PROTOCOLS
from peerveil.identity import key_file
from peerveil.identity.credentials import Credentials
from peerveil.identity.invitation import SECRET_SIZE
from peerveil.labels import VERSION
from peerveil.programme.kpi import FAR_FROM_LAST
from peerveil.reports.report import REPORTED_PERIODS
from peerveil.spreadsheets import answer_sheet, headings, numbers
from peerveil.spreadsheets.delimited import SEPARATORS
from peerveil.spreadsheets.sheet import UNCOMPUTED

MAX_FILE_BYTES = 20_000_000
"""Of a file that the page reads, and of what a workbook unpacks to."""
MAX_SHEET_CELLS = 200_000


def browser_rules(provider: Credentials) -> dict[str, Any]:
    return {
        "version": VERSION,
        "provider": provider.provider,
        "authority": provider.authority,
        "secret_size": SECRET_SIZE,
        "far_from_last": FAR_FROM_LAST,
        "reported_periods": REPORTED_PERIODS,
        "protocols": [protocol.for_browser() for protocol in PROTOCOLS.values()],
        "key_file": {
            "iterations": key_file.ITERATIONS,
            "max_iterations": key_file.MAX_ITERATIONS,
            "min_passphrase": key_file.MIN_PASSPHRASE,
            "max_bytes": key_file.MAX_BYTES,
        },
        "numbers": {
            "max_length": numbers.MAX_LENGTH,
            "blanks": sorted(numbers.BLANKS),
            "percent_words": sorted(numbers.PERCENT_WORDS),
            "fraction_words": sorted(numbers.FRACTION_WORDS),
            "currencies": list(numbers.CURRENCIES.items()),
            "lookalikes": numbers.LOOKALIKES,
        },
        "tables": {
            "max_bytes": MAX_FILE_BYTES,
            "max_cells": MAX_SHEET_CELLS,
            "separators": SEPARATORS,
            "uncomputed": UNCOMPUTED,
            "programme": answer_sheet.PROGRAMME,
            "period": answer_sheet.PERIOD,
            "example": answer_sheet.EXAMPLE,
            "kpi_headings": sorted(answer_sheet.KPI_HEADINGS),
            "answer_headings": sorted(answer_sheet.ANSWER_HEADINGS),
            "note_headings": sorted(answer_sheet.NOTE_HEADINGS),
            "period_headings": sorted(headings.PERIOD_HEADINGS),
            "scales": headings.SCALES,
        },
    }
