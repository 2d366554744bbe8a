"""Scripts that the labeling page loads from the app itself, never from the internet."""

from importlib.resources import files

from starlette.requests import Request
from starlette.responses import FileResponse
from starlette.routing import BaseRoute, Route

PLOTLY_PATH = "/cams/plotly.min.js"


def asset_routes() -> list[BaseRoute]:
    return [Route(PLOTLY_PATH, _plotly)]


def _plotly(request: Request) -> FileResponse:
    script = files("plotly") / "package_data" / "plotly.min.js"
    return FileResponse(str(script), headers={"Cache-Control": "private, max-age=86400"})
