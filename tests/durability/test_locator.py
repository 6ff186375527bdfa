"""A write finds every row that it looks for, though it searches only where the locator points."""

import random
from contextlib import closing, suppress

from bench.robustness.damage import ORG, new_store
from hived.domain.clock import SECOND
from hived.store import receipts
from hived.store.receipts import Receipt


def test_look_ups_agree_with_a_dictionary_through_deletes_rollbacks_restarts_and_clock_jumps(tmp_path):
    rng, expected, ever = random.Random(0), {}, []
    database = new_store(tmp_path)
    for step in range(40):
        new = {rng.getrandbits(63): Receipt(step, []) for _ in range(rng.choice((1, 3, 400)))}
        # These share all the bits that the locator keeps.
        new |= {request ^ 2**50: receipt for request, receipt in list(new.items())[:2]}
        ever += new
        with database.writing(journaled=True) as sql:
            receipts.save(sql, ORG, new, rng.randrange(2_000_000_000 * SECOND))
        expected |= new
        if step % 10 == 5:
            database.close()
            database = type(database)(database.path)
            with suppress(ZeroDivisionError), database.writing() as sql:
                sql.run("DELETE FROM receipts")
                assert receipts.find(sql, ORG, ever) == {}
                raise ZeroDivisionError
        if step % 10 == 9:
            with database.writing() as sql:
                sql.run("DELETE FROM receipts WHERE body = ?", step - 3)
            expected = {request: receipt for request, receipt in expected.items() if receipt.body != step - 3}
        for wanted in (ever, rng.choices(ever, k=5), [rng.getrandbits(63)]):
            with database.writing() as sql:
                assert receipts.find(sql, ORG, wanted) == {key: expected[key] for key in wanted if key in expected}
    with closing(database), database.writing() as sql:
        assert sql.among("receipts", ORG, "request", [12345]) is None


def test_a_row_that_is_written_again_and_again_is_looked_for_in_few_places(tmp_path):
    with closing(new_store(tmp_path)) as database:
        for hour in range(30):
            with database.writing() as sql:
                assert receipts.find(sql, ORG, [7]) == ({7: Receipt(hour - 1, [])} if hour else {})
                sql.run("DELETE FROM receipts WHERE org = ?", ORG)
                receipts.save(sql, ORG, {7: Receipt(hour, [])}, hour * 3_600 * SECOND)
                receipts.save(sql, f"another {hour}", {7: Receipt(-1, [])}, hour * 3_600 * SECOND)
                assert sql.among("receipts", ORG, "request", [7])[0].count("BETWEEN") <= 5
