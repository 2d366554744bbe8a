import pytest
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.routing import Mount
from starlette.testclient import TestClient

from cams_core.access.guard import Guard
from cams_core.access.site import Site
from cams_core.routes.api import make_api


@pytest.fixture
def client_for(store):
    """The guard and the routes in this process, as a visitor with that token and address."""
    api = make_api(store)

    def client(token=None, site=None, address="127.0.0.1"):
        guard = Middleware(Guard, store.database, site or Site(), lambda message: False)
        return TestClient(
            Starlette(routes=[Mount("/api", api)], middleware=[guard]),
            base_url="http://127.0.0.1:8501",
            headers={"Authorization": f"Bearer {token}"} if token else {},
            client=(address, 40000),
            follow_redirects=False,
        )

    return client
