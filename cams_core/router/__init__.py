"""The router that users take away: what it is, its file, and its use on large inputs."""

from cams_core.router.router import Router

__all__ = ["Router"]
