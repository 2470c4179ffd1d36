"""The call that follows faces through a video or burst."""

from typing import Annotated

from fastapi import APIRouter

from app.api.routes.recognition import ANY_PHOTO
from app.api.schemas import tracks as shapes
from app.errors import Code
from app.http.deps import MatchKey, PhotoThreads, TheService
from app.http.photo_body import photo_body
from app.http.problems import keyed
from app.service.recognition import tracking

router = APIRouter(prefix="/v1", tags=["recognition"])


@router.post("/track", responses=keyed(*ANY_PHOTO, Code.COLLECTION_NOT_FOUND))
async def track(
    service: TheService,
    threads: PhotoThreads,
    caller: MatchKey,
    asked: Annotated[shapes.TrackRequest, photo_body(shapes.TrackRequest)],
) -> shapes.Tracking:
    """Follow each face through a video or a burst of photos, and decide once for each person."""
    found = await threads.match(tracking.track, service, caller, asked.clip, **asked.options())
    tracks = [vars(one) | vars(one.decision) for one in found.tracks]
    return shapes.Tracking.model_validate(vars(found) | {"tracks": tracks})
