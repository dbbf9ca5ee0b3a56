"""How a check says that a long fit must come first."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bayesift.live.personal import UserLayer
    from bayesift.model.snapshot import SiteLayer


class WouldWait(Exception):
    """A check with `wait=False` needs a long fit. Repeat it where waiting holds up nobody."""


class Unfitted(Exception):
    """A user's layer is too large to be fitted while other checks wait."""

    def __init__(self, own: UserLayer, base: SiteLayer) -> None:
        self.own = own
        self.base = base
