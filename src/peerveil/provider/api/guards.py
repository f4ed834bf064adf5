"""Who may call a route. No body is read before its sender is known."""

import hmac
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass
from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute
from sqlalchemy import Connection, bindparam, insert, select
from sqlalchemy.exc import IntegrityError
from starlette.requests import HTTPConnection

from peerveil.errors import RefusedError, StateError, VerificationError
from peerveil.identity.certificates import Holder, Role
from peerveil.identity.panel import Seat
from peerveil.provider.provider import Provider
from peerveil.provider.schema import members, nonces, revocations
from peerveil.provider.store.panels import current_panel
from peerveil.provider.store.revocations import REVOCATIONS
from peerveil.transport.failures import RateError
from peerveil.transport.signatures import CERTIFICATE_HEADER, SignedRequest

REQUESTS_A_SECOND, BURST = 20, 200
SECURITY_SCHEMES = {
    "operator": {"type": "http", "scheme": "bearer", "description": "The content of operator.token."},
    "signature": {
        "type": "apiKey",
        "in": "header",
        "name": "Signature",
        "description": "RFC 9421, with the signer's certificate in the Peerveil-Certificate header.",
    },
}
_OF_PSEUDONYM = members.c.pseudonym == bindparam("pseudonym")
_REGISTRATION = select(
    select(revocations.c.number)
    .where(
        (revocations.c.serial == bindparam("serial")) | (revocations.c.pseudonym == bindparam("pseudonym"))
    )
    .limit(1)
    .scalar_subquery(),
    select(members.c.id).where(_OF_PSEUDONYM).scalar_subquery(),
    select(members.c.group_id).where(_OF_PSEUDONYM).scalar_subquery(),
)
_SPEND = insert(nonces)


@dataclass(frozen=True)
class Caller:
    holder: Holder
    member: str
    group: int


class RateLimit:
    """A token bucket for each member, in this process."""

    def __init__(self) -> None:
        self._full_at: OrderedDict[str, float] = OrderedDict()

    def spend(self, pseudonym: str) -> None:
        now = time.monotonic()
        while self._full_at and next(iter(self._full_at.values())) < now:
            self._full_at.popitem(last=False)
        full_at = max(self._full_at.get(pseudonym, now), now) + 1 / REQUESTS_A_SECOND
        if full_at - now > BURST / REQUESTS_A_SECOND:
            raise RateError(f"A member may make {REQUESTS_A_SECOND} requests a second. Wait, and try again.")
        self._full_at[pseudonym] = full_at
        self._full_at.move_to_end(pseudonym)


def provider_of(call: HTTPConnection) -> Provider:
    provider: Provider = call.app.state.service
    return provider


def caller_of(call: HTTPConnection) -> Caller:
    caller: Caller = call.state.caller
    return caller


def holder_of(call: HTTPConnection) -> Holder:
    holder: Holder = call.state.holder
    return holder


def seat_of(call: HTTPConnection) -> Seat:
    seat: Seat = call.state.seat
    return seat


async def check_operator(request: Request) -> None:
    expected = f"Bearer {provider_of(request).operator_token}".encode()
    if not hmac.compare_digest(request.headers.get("authorization", "").encode(), expected):
        if CERTIFICATE_HEADER in request.headers:
            raise RefusedError("Only the operator may make this call.")
        raise VerificationError("This call needs the operator's credential, from operator.token.")


async def check_signature(call: HTTPConnection, *roles: Role) -> tuple[Holder, str | None, int | None]:
    """The signer, and for a registered member its id and group."""
    provider, scope = provider_of(call), call.scope
    target = scope["raw_path"] + (b"?" + scope["query_string"] if scope["query_string"] else b"")
    method = scope.get("method", "GET")
    # The address that the authority gave out, not the Host header: a proxy may have changed that.
    url = provider.credentials.provider + target.decode("latin-1")
    signed = SignedRequest(provider.trust, method, url, dict(call.headers), provider.clock())
    holder = signed.holder
    if holder.role not in roles:
        raise RefusedError(
            f"Only a {roles[0]} may make this call, and the request was signed as {holder.role}."
        )
    if holder.role is Role.MEMBER:
        call.app.state.rate_limit.spend(holder.pseudonym)
    revoked, member, group = await provider.database.run(_registration, holder)
    if revoked:
        raise RefusedError(
            "This key has been revoked or replaced. Use the new key, or ask the authority to reissue."
        )
    signed.check_body(await call.body() if isinstance(call, Request) else b"")
    # Whoever could replay a read has seen its answer, so only writes and computations spend their nonce.
    if method != "GET" or scope["type"] == "websocket":
        await provider.database.queue(_spend_nonce, provider, f"{holder.serial} {signed.nonce}")
    return holder, member, group


async def check_authority(call: HTTPConnection) -> None:
    """By either of its keys, since a restored authority's trustee may have one that was replaced."""
    await check_signature(call, Role.TRUSTEE, Role.AUTHORITY)


async def check_any_trustee(call: HTTPConnection) -> None:
    """With or without a seat."""
    call.state.holder, _, _ = await check_signature(call, Role.TRUSTEE, Role.INVITED_TRUSTEE)


async def check_trustee(call: HTTPConnection) -> None:
    """One that sits on the current panel. `seat_of` then says where."""
    await check_any_trustee(call)
    await _check_seated(call)


async def check_reader(call: HTTPConnection) -> None:
    """A seated trustee, or the authority, which publishes with or without a panel."""
    call.state.holder, _, _ = await check_signature(call, Role.TRUSTEE, Role.INVITED_TRUSTEE, Role.AUTHORITY)
    if holder_of(call).role is Role.INVITED_TRUSTEE:
        await _check_seated(call)


async def _check_seated(call: HTTPConnection) -> None:
    provider = provider_of(call)
    panel = await provider.database.run(partial(current_panel, provider))
    if panel is None:
        raise RefusedError("The panel is not complete. `peerveil provider status` tells the operator why.")
    call.state.seat = panel.seat_of(holder_of(call).certificate)


async def check_newcomer(request: Request) -> None:
    request.state.holder, _, _ = await check_signature(request, Role.MEMBER)


async def check_member(request: Request) -> None:
    holder, member, group = await check_signature(request, Role.MEMBER)
    if member is None:
        raise StateError(
            "This company has not registered with the provider. Join again with the same invitation."
        )
    if group is None:
        raise RefusedError(
            "The operator has removed this company from the member list. Ask to be added again."
        )
    request.state.caller = Caller(holder, member, group)


def guarded(prefix: str, tag: str, guard: Callable[[Request], Awaitable[None]]) -> APIRouter:
    class GuardedRoute(APIRoute):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            options["openapi_extra"] = {
                "security": [{"operator" if guard is check_operator else "signature": []}]
            }
            super().__init__(*arguments, **options)

        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            handle = super().get_route_handler()

            async def guard_then_handle(request: Request) -> Response:
                await guard(request)
                return await handle(request)

            return guard_then_handle

    return APIRouter(prefix=prefix, tags=[tag], route_class=GuardedRoute)


def _registration(connection: Connection, holder: Holder) -> tuple[bool, str | None, int | None]:
    has_revocations, member, group = connection.execute(
        _REGISTRATION, {"serial": holder.serial, "pseudonym": holder.pseudonym}
    ).one()
    return bool(has_revocations) and REVOCATIONS.stops(connection, holder), member, group


def _spend_nonce(provider: Provider, nonce: str) -> None:
    try:
        with provider.database.write(own_rows_only=True, durable=False) as connection:
            connection.execute(_SPEND, {"nonce": nonce, "seen_at": provider.clock()})
    except IntegrityError:
        raise RefusedError("This request has been received before. Sign it anew to repeat it.") from None
