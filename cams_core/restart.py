"""The public name of `cams_core.session.restart.restart`."""

from cams_core.session.restart import restart

__all__ = ["restart"]
