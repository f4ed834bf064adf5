"""The folders that a released version wrote, served by this one at the time that they were written."""

import json
import shutil
from contextlib import ExitStack, contextmanager
from datetime import datetime

from peerveil.authority.folder import Authority
from peerveil.authority.server import create_app as authority_app
from peerveil.provider.provider import Provider
from peerveil.provider.server import create_app as provider_app
from support import harness


@contextmanager
def served(archive, folder):
    """Gives the provider, the authority and their clock."""
    shutil.unpack_archive(archive, folder)
    clock, listeners = harness.MovableClock(), [harness.listener_on(), harness.listener_on()]
    clock.offset = datetime.fromisoformat((folder / "written").read_text()) - clock()
    urls = [f"http://127.0.0.1:{listener.getsockname()[1]}" for listener in listeners]
    for path in folder.glob("*/*.json"):
        if "provider" in (content := json.loads(path.read_text())):
            path.write_text(json.dumps(content | {"provider": urls[0], "authority": urls[1]}))
    provider, authority = (
        Provider(folder / "provider", clock=clock),
        Authority(folder / "authority", clock=clock),
    )
    with ExitStack() as running:
        running.callback(provider.database.close)
        running.callback(authority.close)
        for app, listener in zip([provider_app(provider), authority_app(authority)], listeners, strict=True):
            running.callback(harness.Server(app, listener).stop)
        yield provider, authority, clock
