"""A minimal FastAPI service around a library: no keys, no database, a NumPy cosine search.

`PEER` names the library's module in this package, and `PEER_GALLERY` a file of unit vectors.
`PEER_THREADS` photos are worked on at once; with 0, a photo blocks its worker process.
"""

import asyncio
import importlib
import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from fastapi import FastAPI, UploadFile

library = importlib.import_module(f"{__package__}.{os.environ['PEER']}")
names, gallery = np.load(os.environ["PEER_GALLERY"]).values()
threads = int(os.environ["PEER_THREADS"])
pool = ThreadPoolExecutor(threads, initializer=library.load) if threads else None
if not pool:
    library.load()
app = FastAPI()


def search(data: bytes) -> list[dict[str, Any]]:
    faces = []
    for box, embedding in library.embed(data):
        scores = gallery @ (embedding / np.linalg.norm(embedding))
        best = {"subject": str(names[scores.argmax()]), "score": float(scores.max())}
        faces.append({"box": box, "candidates": [best]})
    return faces


@app.post("/v1/identify")
async def identify(image: UploadFile) -> dict[str, Any]:
    data, loop = await image.read(), asyncio.get_running_loop()
    return {"faces": await loop.run_in_executor(pool, search, data) if pool else search(data)}


@app.post("/embed")
async def embed(image: UploadFile) -> list[list[float]]:
    """For making the gallery. The largest face comes first."""
    faces = sorted(library.embed(await image.read()), key=lambda face: -face[0][2])
    return [embedding.tolist() for _, embedding in faces]


@app.get("/readyz")
async def ready() -> None:
    """Without a pool, the networks are loaded before the port opens."""
