"""The blocks of search vectors and their codes, against a plain exact search."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.gallery.index.blocks import VectorBlocks
from core.arrays import unit
from tests.app.gallery.index.held import held_by


def vectors(count, dimension=128, seed=0):
    return unit(np.random.default_rng(seed).standard_normal((count, dimension), np.float32))


def filled(values, block):
    """Row n of `values` is the vector of face n + 1."""
    index = VectorBlocks(values.shape[1], block)
    index.add(np.arange(1, len(values) + 1), values)
    return index


def nearest(index, query, count):
    return index.nearest(query[None], count)[0]


numbers = st.lists(st.integers(1, 300), unique=True, min_size=1, max_size=20)
runs = st.builds(range, st.integers(1, 150), st.integers(151, 301), st.integers(1, 3))


@given(st.lists(st.tuples(st.booleans(), numbers | runs), max_size=12))
def test_any_changes_in_any_order_leave_exactly_the_faces_that_are_there(changes):
    values, index, there = vectors(301, 15), VectorBlocks(15, block=64), set()
    for adding, chosen in changes:
        if adding:
            index.add(np.array(chosen), values[chosen])
            there |= {*chosen}
        else:
            index.remove(np.array(chosen))
            there -= {*chosen}
    ranked = sorted(there, key=lambda number: -values[number] @ values[0])
    assert nearest(index, values[0], 400) == ranked
    assert nearest(index, values[0], 5) == ranked[:5]


@pytest.mark.parametrize("dimension", [128, 201])
def test_the_codes_keep_weak_matches_where_a_few_values_carry_most_of_a_vector(dimension):
    spread = np.geomspace(1, 0.2, dimension, dtype=np.float32)
    values = unit((vectors(9000, dimension) + 0.02) * spread)
    index, kept = filled(values, block=8192), []
    for query in unit(0.3 * values[:40] + vectors(40, dimension, seed=1)):
        exact = (np.argsort(values @ -query)[:64] + 1).tolist()
        found = nearest(index, query, 64)
        assert found[:8] == exact[:8]
        kept.append(len({*found} & {*exact}) / 64)
    assert np.mean(kept) > 0.98


def test_many_queries_at_once_find_what_each_finds_alone():
    values = vectors(700)
    index = filled(values, block=512)
    assert index.nearest(values[:150], 3) == [nearest(index, query, 3) for query in values[:150]]


def test_gaps_do_not_crowd_out_faces_that_are_all_unlike_the_probe():
    values = unit(vectors(1024) + 0.2)
    index = filled(values, block=1024)
    index.remove(np.arange(1, 17))
    assert len(nearest(index, -unit(values.mean(axis=0)), 4)) == 4


def test_memory_keeps_no_trace_of_a_removed_vector():
    """Two indexes that differ only in two faces hold the same bytes once those are removed."""
    first, second = vectors(300), vectors(300)
    second[[40, 290]] = vectors(2, seed=1)  # one in a full block, which has codes, and one beyond
    one, other = filled(first, block=256), filled(second, block=256)
    assert held_by(one) != held_by(other)
    for index in (one, other):
        index.remove(np.array([41, 291]))
    assert held_by(one) == held_by(other)


def test_an_index_that_lost_most_of_its_faces_is_as_compact_as_a_new_one():
    values, every_number = vectors(64 * 20), np.arange(1, 64 * 20 + 1)
    left = every_number[::20]
    thinned, new = filled(values, block=64), VectorBlocks(128, block=64)
    thinned.remove(np.setdiff1d(every_number, left))
    new.add(left, values[left - 1])
    assert held_by(thinned) == held_by(new)


def test_searches_find_a_face_while_others_come_and_go():
    values = vectors(3000)
    index, done = filled(values[:200], block=128), threading.Event()

    def search():
        found = []
        while not (done.is_set() and found):
            found.append(nearest(index, values[99], 3)[0])
        return {*found}

    with ThreadPoolExecutor(2) as pool:
        searches = [pool.submit(search) for _ in range(2)]
        try:
            for start in range(200, 3000, 20):
                index.add(np.arange(start, start + 20) + 1, values[start : start + 20])
                index.remove(np.setdiff1d(np.arange(start - 200, start - 180) + 1, 100))
        finally:
            done.set()
        assert [search.result() for search in searches] == [{100}, {100}]


def test_a_gallery_of_less_than_a_block_does_not_import_faiss():
    program = """
import sys, numpy as np
from app.gallery.index.blocks import BLOCK, VectorBlocks
index = VectorBlocks(2)
index.add(np.arange(1, BLOCK), np.ones((BLOCK - 1, 2), np.float32))
index.remove(np.arange(1, BLOCK // 2))
assert index.nearest(np.ones((1, 2), np.float32), 1) == [[BLOCK // 2]]
assert "faiss" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)
