"""Templates and static files, and the headers that every page carries."""

from typing import Any

from fastapi import FastAPI, Response
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from starlette.staticfiles import StaticFiles

_CONSOLE_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


def template_environment(package: str) -> Environment:
    """A package's templates, and the base templates that they extend."""
    return Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader(__package__)]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def security_headers(policy: str = _CONSOLE_POLICY) -> dict[str, str]:
    return {
        "Content-Security-Policy": policy,
        "Cross-Origin-Opener-Policy": "same-origin",
        "Referrer-Policy": "same-origin",  # under no-referrer, forms are posted with "Origin: null"
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "no-store",
    }


def mount_static(app: FastAPI) -> None:
    """The styles of `browser/`, which the console shares with the member's page."""
    app.mount("/static", Assets(packages=[("peerveil", "browser")]))


class Assets(StaticFiles):
    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        # Always revalidated, so that files of two versions are never used together.
        response.headers.update({"Cache-Control": "no-cache", "X-Content-Type-Options": "nosniff"})
        return response
