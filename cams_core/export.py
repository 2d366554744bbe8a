"""The public name of `cams_core.session.export.export`."""

from cams_core.session.export import export

__all__ = ["export"]
