"""Held requests. One that waits costs a future and a timer, and no thread."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress


class LongPolls:
    def __init__(self) -> None:
        self._waiting: dict[str, set[asyncio.Event]] = defaultdict(set)
        self._closed = False

    async def hold[T](
        self, name: str, seconds: float, look: Callable[[], Awaitable[T]], is_news: Callable[[T], bool]
    ) -> T:
        """Looks now and whenever `name` is woken, until there is news or the time is up."""
        woken = asyncio.Event()
        self._waiting[name].add(woken)  # before the first look, so that no waking is missed
        try:
            seen, until = await look(), asyncio.get_running_loop().time() + seconds
            with suppress(TimeoutError):
                while seconds and not (is_news(seen) or self._closed):
                    async with asyncio.timeout_at(until):
                        await woken.wait()
                    woken.clear()
                    seen = await look()
            return seen
        finally:
            self._waiting[name].discard(woken)
            if not self._waiting[name]:
                del self._waiting[name]

    def close(self) -> None:
        """Answers everyone now, so that the server can stop."""
        self._closed = True
        self.wake(None)

    def wake(self, names: Iterable[str] | None) -> None:
        """`None` wakes everyone."""
        for name in list(self._waiting) if names is None else names:
            for woken in self._waiting.get(name, ()):
                woken.set()
