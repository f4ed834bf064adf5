"""The operator's calls that manage the console's accounts."""

from pathlib import Path

from peerveil.provider.folder import load_credentials, operator_token
from peerveil.transport.client import Client
from peerveil.transport.member_api import Done
from peerveil.transport.operator_api import Password
from peerveil.web.accounts import account_name


def set_password(folder: Path, name: str, password: str) -> str:
    """Makes the account if it is new, and signs it out everywhere. Returns the console's address."""
    client = _client(folder)
    client.send("PUT", _path(name), Password(password=password), Done)
    return f"{client.url}/console"


def remove_account(folder: Path, name: str) -> None:
    _client(folder).send("DELETE", _path(name), None, Done)


def _client(folder: Path) -> Client:
    token = operator_token(folder)
    return Client(load_credentials(folder).provider, token=token)


def _path(name: str) -> str:
    return f"/v1/operator/accounts/{account_name(name)}"
