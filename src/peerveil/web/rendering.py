"""Templates and static files, and the headers that every page carries."""

from typing import Any

from fastapi import FastAPI, Request, Response
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from starlette.staticfiles import StaticFiles

from peerveil.web.service import service_of


def template_environment(package: str) -> Environment:
    """A package's templates, and the base templates that they extend."""
    return Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader(__package__)]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def security_headers(request: Request) -> dict[str, str]:
    policy = (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        f"connect-src 'self' {service_of(request).credentials.authority}; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    )
    return {
        "Content-Security-Policy": policy,
        "Cross-Origin-Opener-Policy": "same-origin",
        "Referrer-Policy": "same-origin",  # under no-referrer, forms are posted with "Origin: null"
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "no-store",
    }


def mount_static(app: FastAPI) -> None:
    """The scripts and styles of `browser/`, which every page loads."""
    app.mount("/static", Assets(packages=[("peerveil", "browser")]))


class Assets(StaticFiles):
    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        # Always revalidated, so that modules of two versions never run together.
        response.headers.update({"Cache-Control": "no-cache", "X-Content-Type-Options": "nosniff"})
        return response
