"""Separate galleries, each with its own error rates."""

from typing import Annotated, Any

from fastapi import APIRouter, Query

from app.api.schemas import collections as shapes
from app.errors import Code
from app.http.deps import AdminKey, AnyKey, TheService, UnlimitedKey
from app.http.problems import keyed
from app.service.people import collections

router = APIRouter(prefix="/v1/collections", tags=["collections"])

NO_COLLECTION = keyed(Code.COLLECTION_NOT_FOUND)
CollectionId = Annotated[
    int | None, Query(description="Do nothing unless the name still belongs to this id.")
]


@router.get("", response_model=shapes.CollectionList, responses=keyed())
def list_collections(service: TheService, caller: AnyKey) -> Any:
    """List the collections that the key has access to."""
    return {"items": collections.list_collections(service, caller)}


@router.post(
    "", status_code=201, response_model=shapes.Collection, responses=keyed(Code.COLLECTION_EXISTS)
)
def create_collection(service: TheService, caller: UnlimitedKey, body: shapes.NewCollection) -> Any:
    return collections.create_collection(service, caller, body.name, **body.options())


@router.get("/{name}", response_model=shapes.Collection, responses=NO_COLLECTION)
def get_collection(service: TheService, caller: AnyKey, name: str) -> Any:
    return collections.get_collection(service, caller, name)


@router.patch("/{name}", response_model=shapes.Collection, responses=NO_COLLECTION)
def update_collection(
    service: TheService,
    caller: AdminKey,
    name: str,
    body: shapes.CollectionChange,
    collection_id: CollectionId = None,
) -> Any:
    return collections.update_collection(service, caller, name, collection_id, **body.options())


@router.delete(
    "/{name}", status_code=204, responses=keyed(Code.COLLECTION_NOT_FOUND, Code.DEFAULT_COLLECTION)
)
def delete_collection(
    service: TheService, caller: UnlimitedKey, name: str, collection_id: CollectionId = None
) -> None:
    """Erase a collection with everyone in it."""
    collections.delete_collection(service, caller, name, collection_id)
