"""What the requests of one process share."""

import threading
from dataclasses import dataclass, field

from fastapi import Request

from app.http.limits import Limits
from app.service.context import Service


@dataclass(frozen=True)
class Shared:
    service: Service
    limits: Limits
    stopping: threading.Event = field(default_factory=threading.Event)
    """Set at the signal to stop, so that event streams end."""


def shared_by(request: Request) -> Shared:
    shared: Shared = request.app.state.shared
    return shared
