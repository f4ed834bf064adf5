"""What the operator may call about the console's accounts."""

from fastapi import Request

from peerveil.provider.api.guards import check_operator, guarded, provider_of
from peerveil.transport.member_api import Done
from peerveil.transport.operator_api import Password
from peerveil.web import accounts

router = guarded("/v1/operator", "operator", check_operator)


@router.put("/accounts/{name}")
def set_password(request: Request, name: str, given: Password) -> Done:
    """Make a console account, or give it a new password. Its sessions end."""
    accounts.set_password(provider_of(request), name, given.password)
    return Done()


@router.delete("/accounts/{name}")
def remove_account(request: Request, name: str) -> Done:
    accounts.remove_account(provider_of(request), name)
    return Done()
