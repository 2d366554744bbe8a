"""Scripts that the pages load from the app itself, never from the internet."""

from functools import cache
from importlib.resources import files

from starlette.requests import Request
from starlette.responses import FileResponse
from starlette.routing import BaseRoute, Route

PLOTLY_PATH = "/cams/plotly.min.js"


def asset_routes() -> list[BaseRoute]:
    """The routes that serve them."""
    return [Route(PLOTLY_PATH, _plotly)]


def _plotly(request: Request) -> FileResponse:
    script = files("plotly") / "package_data" / "plotly.min.js"
    return FileResponse(str(script), headers={"Cache-Control": "private, max-age=86400"})


@cache
def static_text(*names: str) -> str:
    """Those files of static/, joined."""
    folder = files("cams_core.server.ui") / "static"
    return "\n".join((folder / name).read_text(encoding="utf-8") for name in names)
