"""What the requests of one process share."""

from dataclasses import dataclass

from fastapi import Request

from app.http.admission import Admission
from app.http.pools import Pools
from app.service.context import Service


@dataclass(frozen=True)
class Shared:
    service: Service
    pools: Pools
    admission: Admission


def shared_by(request: Request) -> Shared:
    shared: Shared = request.app.state.shared
    return shared
