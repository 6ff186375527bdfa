"""What one worker has acknowledged holds on all of them at once."""

from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from tests.lifecycle.support import at_once, files_holding, fill, metric, recalled

QUESTION = "which port does the wiki use?"


def test_a_write_or_a_forget_holds_on_every_worker_once_it_is_acknowledged(served, each_worker):
    key, workers = served.new_org().key, each_worker(served)
    for number in range(40):
        writer, reader = workers[number % 2], workers[1 - number % 2]
        text = f"The wiki uses port {8000 + number}."
        memory = writer.call(key, "Remember", content=text, key="wiki").memory
        assert reader.recalled(key, QUESTION) == writer.recalled(key, QUESTION) == [text]
        if number % 3 == 0:
            writer.call(key, "Forget", id=memory.id)
            assert reader.recalled(key, QUESTION) == writer.recalled(key, QUESTION) == []


def test_a_revocation_holds_on_every_worker_at_once(served, each_worker):
    org, workers = served.new_org(), each_worker(served)
    for _ in range(10):
        made = org.client.create_key("viewer")
        assert [worker.recalled(made.api_key, QUESTION) for worker in workers] == [[], []]
        org.client.revoke_key(made.key.id)
        for worker in workers:
            with pytest.raises(grpc.RpcError) as refusal:
                worker.recalled(made.api_key, QUESTION)
            assert refusal.value.code() == grpc.StatusCode.UNAUTHENTICATED


def test_recalls_miss_nothing_while_segments_are_merged_and_replaced(served, each_worker):
    org, workers = served.new_org(), each_worker(served)
    org.client.remember("The wiki uses port 8000.")

    def write():
        for round in range(6):
            fill(org.client, 300, agent=f"agent-{round}")
            for number in range(15):
                org.client.remember(f"Lunch {round}-{number} was soup.")
            org.client.forget_many(agent=f"agent-{round - 1}")

    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write)
        while not writing.done():
            assert all(worker.recalled(org.key, QUESTION) == ["The wiki uses port 8000."] for worker in workers)
        writing.result()
    searched = [each.call(org.key, "Recall", q="soup", explain=True).explanation.searched for each in workers]
    assert searched == [1 + 300 + 6 * 15] * 2


def test_forgotten_text_is_in_no_file_after_a_compaction(served, each_worker):
    org, workers = served.new_org(), each_worker(served)
    secret = org.client.remember("The wiki uses port quetzalcoatl.").memory
    for agent in range(13):  # Enough for a merge into a file.
        fill(org.client, 30, agent=str(agent))
    assert all(worker.recalled(org.key, QUESTION) for worker in workers)
    org.client.forget(secret.id)
    served.operator.client.compact()
    assert not files_holding(served.data_dir, "quetzalcoatl")
    assert all(worker.recalled(org.key, "job 7 ran") and not worker.recalled(org.key, QUESTION) for worker in workers)


def test_metrics_and_the_question_cache_cover_every_worker(served, each_worker):
    org, workers = served.new_org(), each_worker(served)
    before = metric(served, "hived_payload_tokens_count")
    for worker in workers:
        worker.recalled(org.key, QUESTION)
    assert metric(served, "hived_payload_tokens_count") == before + 2
    assert metric(served, "hived_workers") == 2 and metric(served, "hived_device_info") == 1
    assert org.client.get_stats().cached_embeddings == org.client.clear_cache().cleared == 2
    assert org.client.get_stats().cached_embeddings == 0


def test_rest_is_answered_by_the_workers(served):
    org = served.new_org()
    assert org.http("POST", "/v1/remember", json={"content": "The wiki uses port 8000."}).is_success
    assert "8000" in org.http("POST", "/v1/recall", json={"q": QUESTION}).json()["payload"]
    assert org.http("GET", "/v1/memories/none").status_code == 404


def test_the_client_spreads_overlapping_recalls_over_the_workers(served):
    org = served.new_org()
    org.client.remember("The wiki uses port 8000.")
    answers = at_once(lambda caller: [recalled(org.client, f"{QUESTION} {n}") for n in range(30)], range(6))
    assert all(answer == ["The wiki uses port 8000."] for each in answers for answer in each)
    assert {channel.worker for channel in org.client._connections[0].channels} == {"1/2", "2/2"}
