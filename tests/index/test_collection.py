"""The index against brute force."""

import math
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hived.index import postings, vectors
from hived.index.postings import Postings, TermLists
from hived.index.vectors import Codes, Vectors
from hived.index.words import terms


@pytest.fixture(scope="module")
def clustered():
    """Unit vectors around a few hundred topics. The last 500 have not joined the graph."""
    rng = np.random.default_rng(0)
    points = rng.normal(size=(300, 32))[rng.integers(300, size=20_000)] + rng.normal(size=(20_000, 32))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    index = Vectors(32)
    index.add(Codes.of(points))
    index.link(19_500)
    return points, index


@pytest.mark.parametrize(("share", "plan"), [(1, "graph"), (0.8, "graph"), (0.1, "scan"), (0.01, "scan")])
def test_the_planner_finds_what_an_exact_search_does(clustered, share, plan):
    points, index = clustered
    rng = np.random.default_rng(1)
    admitted = rng.random(len(points)) < share
    found = []
    for question in points[rng.integers(len(points), size=50)] + 0.1 * rng.normal(size=(50, 32)):
        rows, chosen = index.nearest(Codes.of(question[None]), admitted if share < 1 else None, admitted.sum(), 100)
        assert chosen == plan and admitted[rows].all()
        found.append(np.isin(np.where(admitted, points @ question, -2).argsort()[-10:], rows).mean())
    assert np.mean(found) >= 0.98


def test_a_filter_that_hides_the_questions_neighbourhood_falls_back_to_a_scan(clustered):
    points, index = clustered
    cosines = points @ points[0]
    admitted = cosines < np.quantile(cosines, 0.9)
    assert admitted.sum() > vectors.SCAN_ROWS
    rows, plan = index.nearest(Codes.of(points[:1]), admitted, admitted.sum(), 100)
    assert plan == "graph+scan"
    assert np.where(admitted, cosines, -2).argmax() in rows


documents = st.lists(st.lists(st.sampled_from("abcdefgh"), max_size=8), min_size=1, max_size=12)


@given(documents, documents, st.sets(st.sampled_from("abcdxy"), min_size=1), st.data())
def test_bm25_is_that_of_the_live_rows_alone(first, second, question, data):
    index, rows = Postings(), first + second
    index.add(TermLists.of(first))
    index.add(TermLists.of(second))
    removed = data.draw(st.sets(st.integers(1, len(rows) - 1)))
    index.remove(np.array(sorted(removed), np.intp))
    live = [row for row in range(len(rows)) if row not in removed]
    mean_length = sum(len(rows[row]) for row in live) / len(live)

    def expected(row):
        total = 0
        for term, count in Counter(t for t in rows[row] if t in question).items():
            idf = math.log((len(live) + 10) / (sum(term in rows[other] for other in live) + 0.5))
            norm = postings.K1 * (1 - postings.B + postings.B * len(rows[row]) / mean_length)
            total += idf * count * (postings.K1 + 1) / (count + norm)
        return total

    weighed = index.weigh(question)
    assert index.score(weighed, np.array(live)).bm25 == pytest.approx([expected(row) for row in live], rel=1e-4)
    nominated = index.nominate(weighed, np.isin(np.arange(len(rows)), live), 100)
    assert set(nominated) == {row for row in live if expected(row)}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The servers were restarting", ["server", "restart"]),
        ("web-02", ["=web-02", "web", "02"]),
        ("/etc/app.conf", ["=etc/app.conf", "=app.conf", "etc", "app", "conf"]),
        ("maxOpenFiles 40P01", ["maxopenfil", "max", "open", "file", "=40p01"]),
        ("CAFE\u0301 café ｃａｆｅ", ["cafe"] * 3),
        ("连接池", ["连接", "接池", "连", "接", "池"]),
    ],
)
def test_text_becomes_terms(text, expected):
    assert terms(text) == expected


def test_a_token_cut_at_a_separator_is_indexed():
    assert terms("a" * 199 + "/b") == ["a" * 199]


def test_the_index_may_be_imported_before_the_embedder():
    assert subprocess.run([sys.executable, "-c", "import hived.index.vectors, hived.embedding.encoder"]).returncode == 0
