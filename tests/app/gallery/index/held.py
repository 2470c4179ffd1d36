"""Finds the data that an object keeps in memory, however the object is built."""

import gc
from types import FunctionType, ModuleType

import faiss
import numpy as np


def held_by(*roots):
    """The content of every array, faiss index, string and bytes that `roots` lead to, sorted."""
    contents, seen, waiting = [], {}, list(roots)
    while waiting:
        item = waiting.pop()
        if id(item) in seen or isinstance(item, type | ModuleType | FunctionType):
            continue
        seen[id(item)] = item
        if isinstance(item, np.ndarray):
            if isinstance(item.base, np.ndarray):
                waiting.append(item.base)  # a view keeps all of its base alive
            else:
                contents.append(item.tobytes())
        elif isinstance(item, faiss.Index):
            contents.append(faiss.serialize_index(item).tobytes())
        elif isinstance(item, str | bytes):
            contents.append(item.encode() if isinstance(item, str) else item)
        else:
            waiting += gc.get_referents(item)
    return sorted(filter(None, contents))
