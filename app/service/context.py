"""What the use cases of one process share."""

from dataclasses import dataclass, field

from sqlalchemy import Connection

from app.gallery.database import Database
from app.gallery.index import Index
from app.gallery.index.recent import RecentFaces
from app.gallery.queries import collections, models
from app.gallery.row_cache import RowCache
from app.metrics import Metrics
from app.service.access.key_usage import KeyUsage
from app.service.models.engines import Engines
from app.service.photos.examining import Photos
from app.service.presence.audit_buffer import AuditBuffer
from app.service.presence.sighting_buffer import SightingBuffer
from app.service.presence.visit_buffer import VisitBuffer
from app.settings import Settings


@dataclass(frozen=True)
class Service:
    settings: Settings
    database: Database
    rows: RowCache
    engines: Engines
    index: Index
    photos: Photos
    audit_buffer: AuditBuffer
    key_usage: KeyUsage
    metrics: Metrics
    sighting_buffer: SightingBuffer
    visit_buffer: VisitBuffer = field(default_factory=VisitBuffer)
    recent: RecentFaces = field(default_factory=RecentFaces)

    def refresh_index(self, connection: Connection) -> None:
        if model := models.find(connection, "active"):
            current = collections.every(connection)
            self.recent.keep_only(current, model.id)
            self.index.refresh(connection, current, model.id)

    def close(self) -> None:
        self.photos.processes.close()
        self.rows.close()
        self.database.close()
