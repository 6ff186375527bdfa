"""The memories that go into a payload whatever the question: critical ones, and a user's profile."""

import numpy as np

from hived.domain.memory import CRITICAL
from hived.index.kernel import Ints, kernel
from hived.index.layout import IMPORTANCE, code, read_rows, row_at
from hived.index.postings import frequency
from hived.index.relevance import Query
from hived.index.searcher import Searcher
from hived.index.selection import RowFilter, listed_rows
from hived.payload.entries import SMALLEST_ENTRY_TOKENS
from hived.recall.ordering import by_score
from hived.recall.question import Question
from hived.recall.ranking import Ranking


def critical(searcher: Searcher, question: Question, query: Query, wanted: RowFilter) -> Ranking | None:
    """The most relevant first. One about no agent or project in particular is about all of them."""
    if question.omit_critical or not frequency(searcher.segments, wanted.user, IMPORTANCE ^ CRITICAL):
        return None
    wanted = wanted._replace(agent=code(question.agent), unnamed_too=True, importance=CRITICAL)
    found = query.assess(listed_rows(searcher.segments, searcher.select(wanted, list_all=True)))
    return Ranking(found, by_score(found))


def profile(searcher: Searcher, question: Question, query: Query, wanted: RowFilter) -> Ranking | None:
    """The user's own memories, the most important first, and of those the latest."""
    if not (question.profile_budget and wanted.user):
        return None
    enough, chosen = question.profile_budget // SMALLEST_ENTRY_TOKENS + 20, np.empty(0, np.int64)
    for importance in range(CRITICAL, 0, -1):
        own = wanted._replace(own_only=True, unnamed_too=True, importance=importance)
        rows = _first_passages(listed_rows(searcher.segments, searcher.select(own, list_all=True)))
        fields = read_rows(rows)
        chosen = np.concatenate((chosen, rows[np.lexsort((-fields["written"], -fields["time"]))]))[:enough]
        if len(chosen) == enough:
            break
    return Ranking(query.assess(chosen), np.arange(len(chosen)))


@kernel
def _first_passages(rows: Ints) -> Ints:
    firsts, count = np.empty(len(rows), np.int64), 0
    for address in rows:
        firsts[count] = address
        count += row_at(address).part == 0
    return firsts[:count]
