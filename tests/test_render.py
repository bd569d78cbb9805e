import json
from datetime import UTC

from hypothesis import given
from hypothesis import strategies as st

from bot.render import blocks, terminal
from bot.sandbox.limits import block_error, pings, shown_text
from bot.store.formats import decode
from bot.store.log import Entry
from bot.trace import Call, Question, Step, Trace, now
from tests.conftest import ROOT
from tools.observation import Observation

SAMPLES = ROOT / "tests/samples"
HOSTILE = st.builds(
    str.__mul__,
    st.sampled_from(["<!channel> ", "<@U1>", "@here ", "<http://x|y>", '"\\', "&", "é", ""]),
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
        question=Question(text=text, thread=""),
        reasoner="rules",
        answer=answer,
        steps=[step] * steps,
        not_checked=[text] * steps,
        notes=[text],
    )
    message = vars(blocks.message(trace, UTC))
    assert block_error(message["blocks"]) is None and len(message["text"]) <= 4000
    assert pings(message) == [] and trace.id in shown_text(message)
