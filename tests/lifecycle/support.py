"""What the tests of a memory's life and of durability share."""

from concurrent.futures import ThreadPoolExecutor

from prometheus_client.parser import text_string_to_metric_families


def contents(memories):
    return [memory.content for memory in memories]


def recalled(hive, question, **fields):
    """The firm matches only."""
    return contents(hive.recall(question, **{"strict": True} | fields).memories)


def at_once(call, arguments):
    arguments = list(arguments)
    with ThreadPoolExecutor(len(arguments)) as pool:
        return list(pool.map(call, arguments))


def fill(hive, count, **fields):
    """Stores `count` short, distinct memories, and returns their ids."""
    memories = [{"content": f"job {number} ran", **fields} for number in range(count)]
    batches = (memories[start : start + 1_000] for start in range(0, count, 1_000))
    return [result.memory.id for batch in batches for result in hive.remember_batch(batch).results]


def files_holding(directory, text):
    """Read as bytes, and without regard to case, as the word index folds it."""
    return [
        path.name
        for path in directory.rglob("*")
        if path.is_file() and text.lower().encode() in path.read_bytes().lower()
    ]


def save_indexes(daemon):
    """Now, and not when writes have paused. Returns the files."""

    async def save():
        for upkeep in daemon.owner.indexer._upkeep.values():
            await upkeep.save()

    daemon.run(save())
    return list(daemon.data_dir.glob("index/*/*"))


def metric(daemon, name):
    families = text_string_to_metric_families(daemon.session.get(f"{daemon.url}/metrics").text)
    return sum(sample.value for family in families for sample in family.samples if sample.name == name)


def without_background_jobs(daemon):
    """So that a pass which the real clock starts cannot fall in the middle of a test."""

    async def cancel():
        for job in daemon.owner._jobs:
            job.cancel()

    daemon.run(cancel())
    return daemon
