"""How people ask about queues."""

from tools.cues import ID_SHAPES, WORD, Intent, Shape, Weight, id_after, words

_CUES = words("queue job backlog retry enqueue worker rq celery sidekiq bullmq dramatiq sqs")

INTENTS = (
    Intent(
        {"check": "overview"},
        "Read the queue's depth and workers.",
        cues=(*_CUES, "consumer lag"),
        hints=words("""
            stuck slow deep depth long many big size backed_up behind empty waiting pending
            alive status healthy ok drain process pile oldest running paused moving lag
        """),
        slots={"name": "queue"},
    ),
    Intent(
        {"check": "failures"},
        "Group the queue's failed jobs by error.",
        cues=(*_CUES, *words("dlq dead_letter")),
        keys=words("fail failure error exception dying dead_job dead_set dlq dead_letter"),
        hints=words("crash keep"),
        slots={"name": "queue"},
    ),
    Intent(
        {"check": "find"},
        "Search the queue for the job.",
        cues=(*_CUES, "next attempt", "next run", "try again", "last sync"),
        hints=words(
            "where when find next retry attempt pending waiting schedule due run stuck fail"
        ),
        slots={"name": "queue", "id": "id"},
        needs=("id",),
    ),
    Intent(
        {"check": "broker"},
        "Read the memory and slow log of the queue's Redis.",
        cues=words("""
            broker maxmemory evict eviction slowlog slow_log blocked_client
            redis_slow redis_is_slow redis_memory redis_full redis_is_full redis_latency
        """),
        hints=words("slow memory full key policy healthy ok"),
        slots={"name": "queue"},
    ),
)
SHAPES = (
    id_after("job"),
    Shape("id", rf"\b(?:did|was)\s+({WORD})\s+last\s+sync", Weight.LIKELY),
    Shape("queue", r"\bthe\s+([a-z][\w-]*)\s+queue\b", Weight.LIKELY),
    *ID_SHAPES,
)
