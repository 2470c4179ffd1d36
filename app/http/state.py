"""What the requests of one process share."""

import threading
from collections import Counter
from dataclasses import dataclass, field

from fastapi import Request

from app.http.admission import Admission
from app.http.pools import Pools
from app.service.context import Service


@dataclass(frozen=True)
class Shared:
    service: Service
    pools: Pools
    admission: Admission
    stopping: threading.Event = field(default_factory=threading.Event)
    """Set at the signal to stop, so that answers with no end of their own can end."""
    streams: Counter[str | None] = field(default_factory=Counter)
    """How many event streams each key has open."""


def shared_by(request: Request) -> Shared:
    shared: Shared = request.app.state.shared
    return shared
