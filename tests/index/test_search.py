"""The index against brute force."""

import math
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.harness.indexes import rows_of, searcher_of
from hived.domain.memory import ALWAYS, NEVER
from hived.index import postings
from hived.index.kernel import best, best_unordered
from hived.index.layout import quantise, read_rows
from hived.index.manifest import Edit, Manifest, Segment
from hived.index.merging import Merge
from hived.index.postings import nominate, score_words, weigh
from hived.index.searcher import Searcher
from hived.index.selection import RowFilter, listed_rows
from hived.index.words import term_codes, terms

EVERYTHING = RowFilter(0)
SHARES = (0.8, 0.1, 0.01)


def numbers(rows):
    return read_rows(rows)["serial"] - 1


def words(searcher, text, user=0):
    return weigh(searcher.segments, user, np.frombuffer(term_codes(text), np.int64))


@pytest.fixture(scope="module", params=["scan", "graph"])
def clustered(request, tmp_path_factory):
    """Unit vectors around a few hundred topics, and filters as tags from 1. The last 500 have not joined the graph."""
    rng = np.random.default_rng(0)
    points = rng.normal(size=(300, 128))[rng.integers(300, size=8_000)] + rng.normal(size=(8_000, 128))
    points = (points / np.linalg.norm(points, axis=1, keepdims=True)).astype(np.float32)
    far_from_the_first = points @ points[0] < np.quantile(points @ points[0], 0.7)
    filters = np.array([*(rng.random(len(points)) < share for share in SHARES), far_from_the_first])
    rows = rows_of([""] * len(points), points, [(passed.nonzero()[0] + 1).tolist() for passed in filters.T])
    folder = tmp_path_factory.mktemp("graph") if request.param == "graph" else None
    return points, filters, searcher_of(rows, folder, 7_500), request.param


def nearest(searcher, vector, wanted):
    values, scales = quantise(vector[None].astype(np.float32))
    rows, plan = searcher.nearest(values[0], scales[0], wanted, searcher.select(wanted), 100)
    return numbers(rows), plan


@pytest.mark.parametrize("tag", range(len(SHARES) + 1))
def test_the_planner_finds_what_an_exact_search_does(clustered, tag):
    points, filters, searcher, plan = clustered
    rng = np.random.default_rng(1)
    admitted = filters[tag - 1] if tag else np.ones(len(points), bool)
    wanted, found = RowFilter(0, tags=np.array([tag])) if tag else EVERYTHING, []
    for question in points[rng.integers(len(points), size=50)] + 0.02 * rng.normal(size=(50, 128)):
        rows, chosen = nearest(searcher, question, wanted)
        assert chosen == (plan if admitted.mean() > 0.5 else "scan") and admitted[rows].all()
        found.append(np.isin(np.where(admitted, points @ question, -2).argsort()[-10:], rows).mean())
    assert np.mean(found) >= 0.98


def test_a_filter_that_hides_the_questions_neighbourhood_falls_back_to_a_scan(clustered):
    points, filters, searcher, plan = clustered
    rows, chosen = nearest(searcher, points[0], RowFilter(0, tags=np.array([len(filters)])))
    assert chosen == {"scan": "scan", "graph": "graph+scan"}[plan]
    assert len(rows) == 100 and filters[-1][rows].all()


@given(st.lists(st.integers(-5, 5), max_size=40), st.integers(0, 45))
def test_the_best_scores_come_in_order_and_ties_keep_theirs(scores, count):
    expected = sorted(range(len(scores)), key=lambda place: -scores[place])[:count]
    assert best(np.array(scores, np.float32), count).tolist() == expected
    assert sorted(best_unordered(np.array(scores, np.float32), count)) == sorted(expected)


small = st.integers(0, 2)
FIELDS = ("user", "agent", "source", "kind", "importance", "time", "expiry")
row = st.fixed_dictionaries(
    dict.fromkeys(FIELDS, small)
    | {"text": st.lists(st.sampled_from("bcefghjk"), max_size=8), "tags": st.sets(st.integers(1, 2))}
)
filters = st.builds(
    lambda **fields: RowFilter(**fields),
    now=st.integers(-1, 1),
    user=small,
    agent=small,
    source=small,
    unnamed_too=st.booleans(),
    kinds=st.sampled_from([-1, -1, 0, 1, 6]),
    importance=st.sampled_from([0, 0, 1]),
    start_time=st.sampled_from([ALWAYS, ALWAYS, 1]),
    end_time=st.sampled_from([NEVER, NEVER, 2]),
    tags=st.lists(st.integers(1, 2), max_size=2).map(lambda tags: np.array([tag << 20 for tag in tags], np.int64)),
)


def passes(one, wanted):
    return (
        one["expiry"] > wanted.now
        and one["user"] in (0, wanted.user)
        and all(
            not (name := getattr(wanted, field)) or one[field] == name or (wanted.unnamed_too and not one[field])
            for field in ("agent", "source")
        )
        and wanted.kinds >> one["kind"] & 1
        and wanted.importance in (0, one["importance"])
        and wanted.start_time <= one["time"] < wanted.end_time
        and set((wanted.tags >> 20).tolist()) <= one["tags"]
    )


def index_of(batches, removed, merged):
    """Users' codes are spread out, as real ones are, so that no two tags meet."""
    manifest, first = Manifest(), 1
    for batch in batches:
        fields = {name: [one[name] << 40 if name == "user" else one[name] for one in batch] for name in FIELDS}
        texts, tags = [" ".join(one["text"]) for one in batch], [[tag << 20 for tag in one["tags"]] for one in batch]
        rows = rows_of(texts, np.ones((len(batch), 4)), tags, serial=range(first, first + len(batch)), **fields)
        manifest, first = manifest.edited(Edit(0, [Segment.in_memory(rows)])), first + len(batch)
    before = manifest
    manifest = manifest.edited(Edit(0, deletions=Searcher(manifest).deletions_of([n + 1 for n in removed])))
    if merged:  # As if the deletions came while the merge ran.
        merge = Merge.of(before.segments)
        segment = Segment.in_memory(merge.rows(Searcher(before)))
        manifest = Manifest(0, (segment.without(merge.deleted(manifest.segments)),))
    return Searcher(manifest)


@given(
    st.lists(st.lists(row, min_size=1, max_size=10), min_size=1, max_size=3),
    st.sets(st.integers(1, 30)),
    st.booleans(),
    filters,
    st.sets(st.sampled_from("bcefxz"), min_size=1),
)
def test_filters_and_bm25_are_those_of_the_rows_that_the_asker_may_see(batches, removed, merged, wanted, question):
    rows = dict(enumerate(one for batch in batches for one in batch))
    searcher, real = index_of(batches, removed, merged), wanted._replace(user=wanted.user << 40)
    visible = {n: one["text"] for n, one in rows.items() if n not in removed and one["user"] in (0, wanted.user)}
    admitted = {n for n in visible if passes(rows[n], wanted)}

    def expected(number):
        total = 0
        for term, count in Counter(t for t in visible[number] if t in question).items():
            idf = math.log((len(visible) + 10) / (sum(term in text for text in visible.values()) + 0.5))
            norm = postings.K1 * (1 - postings.B + postings.B * len(visible[number]) / 3)
            total += idf * count * (postings.K1 + 1) / (count + norm)
        return total

    among, weighed = searcher.select(real), words(searcher, " ".join(question), real.user)
    listed = listed_rows(searcher.segments, among)
    assert sorted(numbers(listed)) == sorted(admitted)
    assert score_words(weighed, listed, 3.0)[0] == pytest.approx(list(map(expected, numbers(listed))), rel=1e-4)
    nominated = nominate(searcher.segments, real, among, weighed, 100)
    assert sorted(numbers(nominated)) == sorted(filter(expected, admitted))


@pytest.mark.parametrize("mine", [1, 3_000, 12_000], ids=["few pass", "many pass", "most pass"])
def test_a_filtered_row_is_found_by_a_common_word_when_others_have_the_rare_one(mine):
    texts = ["rare"] * 5_000 + ["common"] * 9_000 + ["common"] + ["nothing"] * (mine - 1)
    agents = [2] * 14_000 + [1] * mine
    searcher, wanted = searcher_of(rows_of(texts, np.ones((len(texts), 4)), agent=agents)), RowFilter(0, agent=1)
    found = nominate(searcher.segments, wanted, searcher.select(wanted), words(searcher, "rare common"), 80)
    assert numbers(found).tolist() == [14_000]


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
    assert subprocess.run([sys.executable, "-c", "import hived.index.graph, hived.embedding.encoder"]).returncode == 0
