"""What a memory gains from its session: a reply often holds the answer when only the line before it matches."""

import numpy as np

from hived.index.collection import Selection
from hived.index.column import Column, Floats, Rows
from hived.recall.working_set import NO_ROW, WorkingSet

FROM_PREVIOUS, FROM_FOLLOWING, FROM_SESSION = 0.5, 0.3, 0.6


def beside(working_set: WorkingSet, rows: Rows, among: Selection) -> Rows:
    """The admitted memories that were stored just before and after these, in the same session."""
    firsts = rows - working_set["part"][rows]
    links = np.concatenate((working_set.previous.values[firsts], working_set.following.values[firsts]))
    found: Rows = links[links != NO_ROW].astype(np.intp)
    return found if among.mask is None else found[among.mask[found]]


def support(working_set: WorkingSet, rows: Rows, strength: Floats) -> Floats:
    """The share of the others' strength that each of the sorted rows gets."""
    firsts, threads = rows - working_set["part"][rows], working_set["thread"][rows]

    def strongest(groups: Rows) -> Floats:
        group = np.unique(groups, return_inverse=True)[1]
        best = np.zeros(len(rows))
        np.maximum.at(best, group, strength)
        return best[group]

    of_memory = strongest(firsts)

    def of_linked(links: Column) -> Floats:
        linked = links.values[firsts]
        places = firsts.searchsorted(linked) % len(rows)
        return np.where(firsts[places] == linked, of_memory[places], 0)

    # A memory with no session is its own, so that it does not lose to one that merely has a session.
    of_session = np.where(threads == 0, strength, strongest(threads))
    return (
        FROM_PREVIOUS * of_linked(working_set.previous)
        + FROM_FOLLOWING * of_linked(working_set.following)
        + FROM_SESSION * of_session
    )
