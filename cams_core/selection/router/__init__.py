"""The router that users take away: what it is, its file, and its use on large inputs."""

from cams_core.selection.router.router import Router

__all__ = ["Router"]
