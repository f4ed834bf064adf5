"""Calling the provider or the authority."""

import time
from collections.abc import Mapping
from datetime import timedelta
from email.utils import parsedate_to_datetime
from functools import cache
from urllib.parse import urlencode

import httpx2

from peerveil.clock import Clock, system_clock
from peerveil.errors import LimitError, PeerveilError, ProtocolError, UnavailableError
from peerveil.identity.credentials import Credentials
from peerveil.model import Model
from peerveil.transport.addresses import is_loopback, origin
from peerveil.transport.failures import ClockError, Failure, RateError
from peerveil.transport.signatures import sign_request

Query = Mapping[str, str | int | float | None]
PATIENCE = 300
"""Seconds to wait for a peer that is connected. Grouping a long list can take minutes."""
_PAUSES = (0.2, 1.0, 3.0)


def connections(url: str) -> httpx2.Client:
    """HTTPS_PROXY applies to every address but loopback, and SSL_CERT_FILE to all."""
    return pool(direct=is_loopback(url), secure=url.startswith("https"))


@cache
def pool(direct: bool, secure: bool) -> httpx2.Client:
    return httpx2.Client(
        trust_env=not direct,
        verify=httpx2.create_ssl_context(trust_env=secure),
        timeout=httpx2.Timeout(PATIENCE, connect=10),
        limits=httpx2.Limits(max_connections=None),
    )


class Client:
    """Signs with `credentials`, or sends the operator's `token`. Every call of the API is safe to repeat."""

    def __init__(
        self, url: str, credentials: Credentials | None = None, token: str = "", clock: Clock = system_clock
    ) -> None:
        self.url = origin(url)
        self._credentials, self._token, self._clock = credentials, token, clock
        self._skew = timedelta()

    def get[M: Model](self, path: str, reply: type[M], query: Query | None = None) -> M:
        given = {key: value for key, value in (query or {}).items() if value is not None}
        return reply.from_json(self.request("GET", f"{path}?{urlencode(given)}" if given else path))

    def send[M: Model](self, method: str, path: str, message: Model | None, reply: type[M]) -> M:
        return reply.from_json(self.request(method, path, message.to_json() if message else b""))

    def headers(self, method: str, path: str, body: bytes = b"") -> dict[str, str]:
        headers = {"content-type": "application/json"} if body else {}
        if self._credentials:
            now = self._clock() + self._skew
            headers |= sign_request(self._credentials, method, self.url + path, body, now)
        if self._token:
            headers["authorization"] = f"Bearer {self._token}"
        return headers

    def request(self, method: str, path: str, body: bytes = b"") -> bytes:
        for pause in _PAUSES:
            try:
                return self._attempt(method, path, body)
            except ClockError, RateError, _LostReplyError:
                time.sleep(pause)
        return self._attempt(method, path, body)

    def _attempt(self, method: str, path: str, body: bytes) -> bytes:
        try:
            response = connections(self.url).request(
                method, self.url + path, content=body, headers=self.headers(method, path, body)
            )
        except httpx2.RequestError as error:
            lost = isinstance(error, httpx2.ReadError | httpx2.WriteError | httpx2.RemoteProtocolError)
            raise (_LostReplyError if lost else UnavailableError)(
                f"{self.url} cannot be reached ({error or type(error).__name__}). "
                "Check that it is running and that you are online, then try again."
            ) from None
        if response.is_success:
            return response.content
        failure = self.failure(response.status_code, response.content)
        if isinstance(failure, ClockError) and "date" in response.headers:
            self._skew = parsedate_to_datetime(response.headers["date"]) - self._clock()
        raise failure

    def failure(self, status: int, body: bytes) -> PeerveilError:
        try:
            return Failure.from_json(body).exception()
        except ProtocolError:  # a proxy's page, or the body limit's
            if status == 413:
                return LimitError(f"The request is larger than {self.url} accepts. Send less at a time.")
            return UnavailableError(
                f"{self.url} answered with HTTP {status}. Check the address, or try later."
            )


class _LostReplyError(UnavailableError):
    pass
