"""Previews that take seconds on a long member list. The page answers at once, and asks again."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, cast

from fastapi import Request, Response

from peerveil.web.routing import show

_PATIENCE, _FRESH = 0.1, 10.0


class Previews:
    """A result is shown once, and only if it is fresh."""

    def __init__(self) -> None:
        self._worker, self._lock = ThreadPoolExecutor(1, "preview"), threading.Lock()
        self._jobs: dict[str, Future[tuple[Any, float]]] = {}

    def result[T](self, key: str, work: Callable[[], T]) -> T | None:
        with self._lock:
            if (job := self._jobs.get(key)) is None:
                job = self._jobs[key] = self._worker.submit(lambda: (work(), time.monotonic()))
        if not wait([job], _PATIENCE).done:
            return None
        with self._lock:
            self._jobs.pop(key, None)
        result, finished = job.result()
        return cast(T, result) if time.monotonic() - finished < _FRESH else self.result(key, work)


def preview[T](request: Request, work: Callable[[], T]) -> T | None:
    """`None` while the work goes on."""
    previews: Previews = request.app.state.previews
    return previews.result(request.url.path, work)


def working(request: Request, doing: str) -> Response:
    response = show(request, "working", 202, doing=doing)
    response.headers["Refresh"] = "2"
    return response
