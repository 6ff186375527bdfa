"""What one transaction did to an organisation's memories, so that the index need not read it back."""

from typing import NamedTuple

from hived.domain.memory import Stored


class Commit(NamedTuple):
    """Applies to an index that is at `change - 1`. One that is further behind must read the store."""

    change: int  # The organisation's new change number.
    withdrawn: list[int]  # The serials of the rows that were replaced. Each is in `rows` again, as it is now.
    rows: list[Stored]  # Every row written, in any state, by serial.
