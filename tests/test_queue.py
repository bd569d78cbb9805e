import pickle
import time
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rq import Queue, SimpleWorker
from rq.serializers import JSONSerializer

from tests.support import jobs
from tests.support.servers import free_port, silent_port
from tools.base import Context
from tools.queue import rq
from tools.queue.payloads import Wanted
from tools.redis_reader import RedisReader


@pytest.fixture
def queue(shop):
    return Queue("sync", connection=shop)


def test_each_state_is_found_and_redis_is_unchanged(use, queue, broker):
    queue.enqueue(jobs.succeed, "DONE1")
    queue.enqueue(jobs.sync_order, "BAD1")
    jobs.awaiting_retry(queue.connection, "AGAIN1")
    waiting = queue.enqueue(jobs.succeed, {"padding": "x" * 500, "order": "WAIT1", "card": "4111"})
    queue.enqueue(jobs.succeed, "AFTER1", depends_on=waiting)
    queue.enqueue_in(timedelta(hours=1), jobs.succeed, 98765)
    queue.enqueue_at(datetime.now(UTC) - timedelta(minutes=10), jobs.succeed, "LATE1")
    for order, expiry in (("BUSY1", 600), ("LOST1", -600)):
        job = queue.create_job(jobs.succeed, (order,))
        job.save()
        broker.client.zadd("rq:wip:sync", {f"{job.id}:execution": time.time() + expiry})
    before = broker.dump()

    expected = {
        "DONE1": "finished in the sync queue",
        "BAD1": "no retry is scheduled. Its error: ConnectionError: warehouse refused",
        "AGAIN1": "the next retry is at",
        "WAIT1": "waiting for a worker",
        "AFTER1": "held back",
        "98765": "a first run, not a retry",
        "LATE1": "10 min overdue",
        "BUSY1": "is running",
        "LOST1": "probably abandoned",
        waiting.id: "waiting for a worker",
    }
    for order, words in expected.items():
        seen = use("queue", check="find", id=order)
        assert (seen.status, seen.total) == ("ok", 1) and words in seen.finding
        assert "4111" not in seen.finding.replace(waiting.id, "")
    counts = {fact.name: fact.value for fact in use("queue").facts}
    assert counts.items() >= {"waiting": 1, "running": 1, "abandoned": 1}.items()
    assert counts.items() >= {"scheduled": 3, "deferred": 1, "failed": 1}.items()
    assert broker.dump() == before


def test_similar_ids_are_other_orders(use, queue):
    for other in ("K420", "AK42", "K42-2", 52):  # 52 is pickled as the bytes K4
        queue.enqueue(jobs.succeed, other)
    for order in ("K42", "K4", "42"):
        assert use("queue", check="find", id=order).status == "not_found"


def test_json_jobs_and_chosen_job_ids(use, shop):
    queue = Queue("sync", connection=shop, serializer=JSONSerializer)
    queue.enqueue(jobs.succeed, "Ærø-7")
    queue.enqueue(jobs.succeed, job_id="sync-P9", description="for jane@example.com")
    assert use("queue", check="find", id="Ærø-7").status == "ok"
    named = use("queue", check="find", id="P9")
    assert named.status == "ok" and "jane" not in named.finding


def test_workers_count_by_heartbeat(use, queue):
    for name in ("live", "killed"):
        SimpleWorker([queue], connection=queue.connection, name=name).register_birth()
    queue.connection.hset("rq:worker:killed", "last_heartbeat", "2020-01-01T00:00:00.000000Z")
    queue.connection.sadd("rq:workers:sync", "rq:worker:vanished")
    assert "1 worker alive" in use("queue").finding


def test_a_capped_search_says_so(use, queue, monkeypatch):
    monkeypatch.setattr(rq, "SCAN_LIMIT", 4)
    for number in range(10):
        queue.enqueue(jobs.succeed, f"N{number}")
    assert use("queue", check="find", id="N9").status == "ok"
    middle = use("queue", check="find", id="N5")
    assert middle.status == "partial" and "4 of 10 jobs searched" in middle.finding


def test_an_unknown_queue_is_not_an_empty_one(use, shop):
    assert "has no RQ queue named sync" in use("queue").finding
    assert use("queue", name="other").failed


def test_a_dead_or_silent_broker(use, configure):
    with silent_port() as port:
        configure(f'[queues.dead]\nurl = "redis://:made-up@127.0.0.1:{free_port()}"')
        configure(f'[queues.silent]\nurl = "redis://127.0.0.1:{port}"')
        dead, silent = use("queue", name="dead"), use("queue", name="silent", seconds=2)
    assert (dead.status, silent.status) == ("error", "timeout")
    assert "Check queues.dead.url" in dead.finding and "made-up" not in dead.finding


def test_the_connection_cannot_write(broker):
    with pytest.raises(PermissionError):
        RedisReader(broker.url, rq.COMMANDS, Context(time.monotonic() + 5)).read("SET", "a", "b")
    assert broker.dump() == {}


async def test_a_deletion_job_is_not_denied(ask, queue):
    queue.enqueue(jobs.delete_order, "D5")
    jobs.work(queue)
    answer = (await ask("why is order D5 missing?")).answer
    assert "delete_order" in answer and "Nothing shows" not in answer


def test_a_pickle_is_never_loaded(tmp_path):
    class Payload:
        def __reduce__(self):
            return open, (str(tmp_path / "A1"), "w")

    assert Wanted("A1").in_payload(pickle.dumps(Payload()))
    assert not (tmp_path / "A1").exists()


IDS = st.from_regex(r"[A-Z][A-Z0-9]{0,70}[0-9]", fullmatch=True)


@given(IDS, IDS, st.integers(2, 5), st.binary())
def test_an_id_matches_only_itself(one, other, protocol, junk):
    assert Wanted(one).in_payload(pickle.dumps(("f", [other], 52), protocol)) == (one == other)
    assert Wanted(one).in_payload(pickle.dumps({"id": one}, protocol) + junk)
