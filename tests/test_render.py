import json
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.render import blocks, rich_text, terminal
from bot.sandbox.limits import block_error, pings, shown_text, view_error
from bot.store.formats import decode
from bot.store.log import Entry
from bot.trace import Call, Question, Step, Trace, now
from tests.conftest import ROOT
from tools.observation import Observation

SAMPLES = ROOT / "tests/samples"
HOSTILE = st.builds(
    str.__mul__,
    st.sampled_from(
        [
            "<!channel> ",
            "<@U1>",
            "@here ",
            "<http://x|y>",
            '"\\',
            "&",
            "é",
            "",
            "`a` ",
            "\n```\nx\n```\n",
            "14:30 UTC ",
        ]
    ),
    st.sampled_from([1, 40, 3000]),
)


def test_the_posted_record_is_pinned():
    trace = decode(Entry, (SAMPLES / "entry-format-1.json").read_text()).trace
    assert terminal.full(trace, UTC).plain + "\n" == (SAMPLES / "record.txt").read_text()
    assert blocks.message(trace, UTC).blocks == json.loads((SAMPLES / "blocks.json").read_text())


@given(HOSTILE, HOSTILE, st.sampled_from([0, 1, 10, 60]))
def test_any_trace_fits_slack_and_pings_nobody(answer, text, steps):
    step = Step(
        id="c1",
        call=Call(tool="disk", args={"path": text}, decision=text),
        observation=Observation(status="ok", source=text, finding=text),
        observed_at=now(),
        calls_left=0,
    )
    trace = Trace(
        question=Question(text=text, thread="", again="earlier"),
        reasoner="rules",
        answer=answer,
        steps=[step] * steps,
        not_checked=[text] * steps,
        notes=[text] * 3,
    )
    message = vars(blocks.message(trace, UTC))
    assert block_error(message["blocks"]) is None and len(message["text"]) <= 4000
    assert pings(message) == [] and trace.id in shown_text(message)
    assert view_error(blocks.full_steps(trace, UTC)) is None


def test_an_answer_past_the_limit_is_marked_and_can_be_had_whole():
    answer = "word " * 1199 + "last."
    trace = Trace(question=Question(text="q", thread=""), reasoner="rules", answer=answer)
    shown = shown_text(vars(blocks.message(trace, UTC)))
    assert "word…" in shown and "Full steps" in shown
    assert answer in shown_text(blocks.full_steps(trace, UTC))


@pytest.mark.parametrize(
    ("words", "instants"),
    [
        ("due at 14:30 CEST.", ["2026-07-01 12:30"]),
        ("09:00 CET on 2026-01-02 and 23:59 CEST", ["2026-01-02 08:00", "2026-07-01 21:59"]),
        (
            "02:30 CEST on 2026-10-25, 02:30 CET on 2026-10-25",
            ["2026-10-25 00:30", "2026-10-25 01:30"],
        ),
        ("14:30 PST, 25:00 CEST, 1:14:30 CEST, 14:30 CEST on 2026-13-45, 14:30 and", []),
    ],
)
def test_a_time_gains_the_readers_own(words, instants):
    runs = rich_text.with_times(words, date(2026, 7, 1), ZoneInfo("Europe/Berlin"))
    shown = [datetime.fromtimestamp(r["timestamp"], UTC) for r in runs if r["type"] == "date"]
    assert [f"{moment:%Y-%m-%d %H:%M}" for moment in shown] == instants
    assert "".join(run.get("text", "") for run in runs) == words


def test_code_is_shown_as_code_and_left_intact():
    words = "See `a_*b*`:\n```sh\nls /srv/**/__init__.py\n```\nDone."
    assert rich_text.prose(words, date(2026, 7, 1), UTC) == [
        rich_text.section(
            rich_text.text("See "), rich_text.text("a_*b*", code=True), rich_text.text(":")
        ),
        rich_text.preformatted("ls /srv/**/__init__.py"),
        rich_text.section(rich_text.text("Done.")),
    ]
