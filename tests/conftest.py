import gc
import os
import secrets
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from hypothesis import settings

pytest_plugins = ["support.browser", "support.firefox"]
_SERVER = os.environ.get("PEERVEIL_TEST_POSTGRESQL")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    seen = set()
    for item in filter(lambda item: item.get_closest_marker("sampled"), items):
        if item.function in seen:
            item.add_marker("slow")
        seen.add(item.function)


def pytest_collection_finish():
    """Every library is imported by now, and looking through them for garbage took a tenth of the time."""
    gc.freeze()
    gc.set_threshold(200_000)


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("PEERVEIL_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no public data sets in {folder}; set PEERVEIL_DATA")
    return folder


def new_postgresql():
    """The URL of a new, empty database."""
    if not _SERVER:
        pytest.skip("no PostgreSQL server; set PEERVEIL_TEST_POSTGRESQL to the URL of one")
    import psycopg

    name = f"peerveil_{secrets.token_hex(6)}"
    with psycopg.connect(_SERVER, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        yield urlsplit(_SERVER)._replace(path=f"/{name}").geturl()
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


postgresql = pytest.fixture(new_postgresql, name="postgresql")
second_postgresql = pytest.fixture(new_postgresql, name="second_postgresql")


@pytest.fixture(params=["postgresql", pytest.param("sqlite", marks=pytest.mark.slow if _SERVER else ())])
def either_database(request):
    """All other tests run on SQLite."""
    return request.getfixturevalue("postgresql") if request.param == "postgresql" else None


@pytest.fixture
def make_platform(tmp_path):
    """Call with changes to `harness.PROGRAMME`, and optionally a `database` URL."""
    from support import harness

    started = []

    def make(database=None, **changes):
        started.append(
            harness.Platform(tmp_path / f"platform{len(started)}", harness.programme(**changes), database)
        )
        return started[-1]

    yield make
    for platform in started:
        platform.stop()


@pytest.fixture
def platform(make_platform):
    return make_platform()


@pytest.fixture
def platform_on_either(either_database, make_platform):
    return make_platform(either_database)
