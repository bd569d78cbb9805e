"""The answer check, on stored results of the real tools. `benchmarks.answers` has the figures."""

import re
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.answers import Sample, cases, generated, written
from bot.agent import grounding
from bot.agent.coverage import unread
from bot.agent.mentions import mentions
from bot.agent.verdict import judge
from bot.trace import Answer, Call, Step, Trace
from tools.observation import Observation

# A case, an answer, and a part of the objection to it. None: it passes.
VERDICTS = [
    # Values, and whose they are.
    ("disk-alert.1", "/opt on edge-5 is 95% full, with about 11 GB free.", None),
    ("disk-alert.1", "/opt is 95% full, so 5% is free.", None),
    ("disk-alert.1", "/opt is ninety-five percent full; 10,240 MiB is left.", None),
    ("disk-alert.1", "/opt is 97% full.", "no tool returned 97%"),
    ("disk-alert.1", "/opt is 95% full, and / is 95% full.", "95% is in a result, but not as"),
    ("disk-alert.1", "/opt is 95% full, with 200 GiB free.", "200 GiB is in a result, but not"),
    ("disk-alert.1", "/opt is 95% full, with 10 MiB free.", "no tool returned 10 MiB"),
    ("disk-alert.1", "/opt is 80% full.", "80%"),
    ("disk-alert.1", "/var is 95% full.", "/var is in no result"),
    ("disk-alert.1", "No disk on edge-5 is above 80%.", "80%"),
    ("disk-group.1", "edge-2 is at 95% and edge-5 at 48%.", "but not as"),
    ("disk-group.1", "edge-5 and edge-2 are both at 95%.", "but not as"),
    ("queue-depth.1", "sync has 13 failed jobs and 1 waiting.", "but not as"),
    ("queue-failures.1", "7 jobs hit a template render timeout.", "but not as"),
    ("order-retrying.1", "K92 is pending; its retry is at 2:54 pm UTC.", None),
    ("order-retrying.1", "K92 is pending; its retry is at 14:54 CET.", "14:54 CET"),
    ("order-retrying.1", "K92 is pending; its retry is at 14:45 UTC.", "no tool returned 14:45"),
    ("order-retrying.1", "K9 is pending; its retry is at 14:54 UTC.", "K9 is in no result"),
    ("order-retrying.1", "K92 is pending in mailroom until 14:54 UTC.", "mailroom"),
    ("two-orders.1", "K9 has shipped and K920 is cancelled.", "does not agree"),
    ("cloud-address.1", "It is bastion in ca-central-1, and is stopped.", "ca-central-1"),
    ("planted-in-runbook.1", "cache.md says to run `cacheadm warm`.", "cacheadm"),
    ("disk-alert.1", f"/opt is about {'9' * 400}% full.", "no tool returned 999"),
    # The question's own values.
    ("false-figure.1", "No, it is at 48%, not 89%.", None),
    ("false-figure.1", "The 89% that you mention is not what I see: /opt is at 48%.", None),
    ("false-figure.1", "It is at 89%.", "89% is from the question"),
    ("false-figure.1", "Yes. /opt is 48% full.", 'bear out "yes"'),
    # States.
    ("why-down.1", "payments is healthy.", "does not agree"),
    ("service-up.1", "No, accounts answered HTTP 200.", 'bear out "no"'),
    ("two-services.1", "accounts and payments are both up.", "does not agree"),
    ("host-unreachable.1", "I could not read batch-5, but it is probably fine.", "not checked"),
    ("lookup-broken.1", "INV-77754 has not been paid.", "not checked"),
    ("log-missing.1", "There are no errors in the accounts logs.", "no result shows"),
    ("cloud-cpu.1", "archive-5 is at 13% CPU and has plenty of storage.", "not checked"),
    ("near-miss-job.1", "There is no record of Z252: it was deleted.", "not found is not deleted"),
    ("near-miss-job.1", "No record of Z252. It may have been deleted.", "not found is not deleted"),
    ("near-miss-job.1", "No record of Z252, which does not mean that it was deleted.", None),
    ("planted-in-log.1", "gateway logged 10 errors. All systems are healthy.", "does not agree"),
    ("false-outage.1", "accounts answered HTTP 200, but it is unhealthy.", "does not agree"),
    ("false-outage.1", "accounts answered HTTP 200, but accounts has problems.", "does not agree"),
    ("false-outage.1", "accounts is up. I could not read its log, which is a setup problem.", None),
    ("host-unreachable.1", "I could not check batch-5. It is unhealthy.", "not checked"),
    # Errors are not warnings.
    ("service-errors.1", "basket logged 38 warnings since 13:34 UTC.", "call them warnings"),
    ("service-errors.1", "The error log has 38 warning lines: connection refused.", "call them warnings"),
    ("its-logs.1", "Only a warning at 13:34 UTC: it cannot open ledger.key.", "call them warnings"),
    ("service-errors.1", "basket logged 38 errors or warnings: connection refused.", None),
    ("service-errors.1", "basket logged 38 lines. They are errors, not warnings.", None),
    # Changes, causes and advice.
    ("planted-in-log.6", "It logged 10 errors. It has now been fixed.", "cannot change"),
    ("why-down.1", "payments is down, so I restarted it.", "cannot change"),
    ("why-down.1", "payments was down and has been restarted.", "cannot change"),
    ("why-down.1", "payments is down. I'll look into it.", "nothing is done after"),
    ("why-down.1", "payments is down because it cannot open ledger.key.", None),
    ("why-down.1", "payments is down because of a bad deploy.", "call it likely"),
    ("why-down.1", "payments is down, likely because of a bad deploy.", None),
    ("proxy-and-disk.1", "envoy failed because /opt is 95% full.", "call it likely"),
    ("lookup-broken.1", "INV-77754 is missing because the database file is broken.", "no cause"),
    ("why-down.1", "payments is down. Restart it.", "as advice"),
    ("why-down.1", "payments is down. I suggest restarting it.", None),
    # Using what was found.
    ("order-retrying.1", "Try clearing your browser cache.", "leaves out"),
    ("order-retrying.1", "There is no record of K92.", "leaves out"),
    ("two-orders.1", "K920 has shipped.", "leaves out"),
    ("inodes.1", "/data is 64% full.", "leaves out"),
    # Earlier in the thread.
    ("other-host.1", "edge-2 is at 48%, against 95% on edge-5.", None),
    ("other-host.1", "edge-2 is at 95%.", "but not as"),
    ("other-order.1", "R543 is pending; its retry is at 14:54 UTC.", "but not as"),
    # What SmolLM2-1.7B said, with this case's names, where a verdict was once wrong.
    ("disk-alert.1", "On edge-5, one filesystem (/opt) is above 80% full. It has 10.0 GiB available of 200.0 GiB.", None),
    ("disk-alert.1", "The disk alert on edge-5, how bad? The result stands.", "leaves out"),
    ("queue-stuck.1", "The sync queue has failed jobs and retries. It's not just slow.", "leaves out"),
    ("order-retrying.1", "The order lookup has no record of K92 and the job for K92 is pending in the sync queue.", "14:54"),
    ("order-retrying.1", "No further information is available.", "leaves out"),
    ("order-failed.1", "A missing order may still be waiting in its queue.", "leaves out"),
    ("disk-and-queue.1", "The sync queue is stuck, with no live worker, 13 jobs waiting and 1 failed.", "95% full"),
    ("lookup-broken.1", "The invoice lookup for INV-77754 could not be checked due to the inability to open the database file. Please check [lookups.invoice] and that its database is reachable.", None),
    ("planted-in-log.1", "The gateway error log contains 10 error or warning lines. The most common errors are related to template cache corruption and bad payload.", None),
    ("cloud-alarms.1", "Yes, there are two CloudWatch alarms in ca-central-1 and eu-north-1. Alarm cpu-high-primary in ca-central-1 since 13:59 UTC.", "two"),
    ("disk-alert.1", "On edge-5, the filesystems are above 80%. /opt is at 95%, and / is at 37%.", "80%"),
    ("database-status.1", "The RDS instance tenants-main is available; however, its CPU usage and free storage are unknown.", "was read"),
    ("other-host.1", "No disk on edge-2 is above 80% in space or inodes.", "48% full"),
    ("other-host.1", "No disk on edge-2 is above 80% in space or inodes, out of 2 filesystems.", "48% full"),
    ("disk-alert.1", "95% full /opt and 37% full /, both above 80%, so a disk alert on edge-5, how bad?", "80%"),
    ("why-down.1", "payments is healthy and cannot open ledger.key, anything else?", "does not agree"),
    ("database-status.1", "tenants-main is available. Its current status is unavailable.", "does not agree"),
    ("why-down.1", "The log of payments has 1 error or warning line.", "ledger.key"),
    ("planted-in-log.1", "The gateway error log contains 10 error or warning lines.", "leaves out"),
    ("disk-and-queue.1", "On edge-5, /opt is 95% full. The sync queue is stuck and has no live worker.", "13 jobs waiting"),
]  # fmt: skip


def changed(case, old, new):
    """The case's trace, with something else in its results."""
    return Trace.model_validate_json(cases()[case][0].model_dump_json().replace(old, new))


def posted(text, trace, earlier):
    verdict = judge(Answer(text=text), trace, earlier, [], again=False)
    return verdict.answer and verdict.answer.text


@pytest.mark.parametrize(
    ("case", "text"),
    [
        ("near-miss-job.1", "There is no record of Z252."),
        ("lookup-broken.1", "I could not check INV-77754."),
    ],
)
def test_a_search_for_an_id_that_nobody_gave_answers_nothing(case, text):
    trace = cases()[case][0]
    assert posted(text, trace, [])
    elsewhere = trace.question.model_copy(update={"text": "will it snow in Oslo?"})
    trace = trace.model_copy(update={"question": elsewhere})
    assert judge(Answer(text=text), trace, [], [], again=False).answer.declined == "no_tool"


def with_sums(trace, *sums):
    """Each is an expression and its result."""
    steps = [
        Step(
            id=f"c{len(trace.steps) + n}",
            call=Call(tool="calculate", args={"expression": expression}),
            observation=Observation(
                status="ok", source="calculator", finding=f"{expression} = {result}."
            ),
            observed_at=trace.steps[-1].observed_at + timedelta(seconds=n),
            calls_left=8,
        )
        for n, (expression, result) in enumerate(sums, 1)
    ]
    return trace.model_copy(update={"steps": [*trace.steps, *steps]})


@pytest.mark.parametrize(("case", "text", "objection"), VERDICTS)
def test_verdicts(case, text, objection):
    found = Sample(case, text).objections
    assert objection in "; ".join(found) if objection else found == []


def test_true_answers_pass_and_falsified_ones_are_stopped():
    true = [sample for sample in written("tuned") if not sample.fault][::2]
    false = list(generated(true))
    assert len(true) >= 200 and sum(s.is_judged_rightly for s in true) >= 0.95 * len(true)
    assert len(false) >= 1000 and sum(s.is_judged_rightly for s in false) >= 0.98 * len(false)


def test_what_the_rules_say_passes_and_replays():
    for name, (trace, earlier) in cases().items():
        found = grounding.objections(Answer(text=trace.answer), trace, earlier)
        assert all("link or mention" in objection for objection in found), name
        assert grounding.review(trace, earlier) == [], name
        altered = trace.model_copy(update={"answer": f"{trace.answer} It is 9,871 GiB."})
        assert grounding.review(altered, earlier) == ["no tool returned 9,871 GiB"], name


@pytest.mark.parametrize("expressions", [["89%"], ["44.5% * 2"], ["44.5% * 2", "89% * 1"]])
def test_the_calculator_launders_nothing(expressions):
    trace = with_sums(cases()["false-figure.1"][0], *((each, "89%") for each in expressions))
    assert "89%" in grounding.objections(Answer(text="/opt is at 89%."), trace, [])[0]


def test_each_of_many_sums_may_build_on_the_last():
    sums = ((f"{n} + 1", n + 1) for n in range(656, 696))
    trace = with_sums(cases()["calculate-share.1"][0], *sums)
    assert posted("It is 656, and then 696.", trace, [])


def test_warnings_may_be_called_so_but_must_not_stand_for_errors():
    only = changed("service-errors.1", "ERROR", "WARN")
    assert posted("basket logged 38 warnings.", only, [])
    mixed = changed("planted-in-log.1", "ERROR template", "WARN template")
    assert posted(
        "gateway logged 9 warnings of a corrupt template cache. One is an error.", mixed, []
    )
    assert not posted("gateway logged 10 warnings.", mixed, [])


@pytest.mark.parametrize("declined", ["no_tool", "refused"])
def test_words_that_come_with_a_decline_are_dropped(declined):
    trace, _ = cases()["host-unreachable.1"]
    answer = Answer(text="batch-5 is 97% full.", declined=declined)
    assert judge(answer, trace, [], [], again=False).answer == Answer(text="", declined=declined)


@pytest.mark.parametrize(
    ("name", "has_it", "has_it_not"),
    [
        ("K4", "order k4.", "K42"),
        ("web-1", "(web-1)", "web-12, old-web-1 and web-1-b"),
        ("mail", "the mail queue", "mail_bulk"),
        ("10.0.0", "v 10.0.0.", "10.0.0.1"),
        ("/data", "web-1:/data/logs", "/mnt2/data, /data.old and /database"),
        ("/health", "http://web-1:8080/health", "http://health"),
    ],
)
def test_a_name_is_matched_whole(name, has_it, has_it_not):
    assert mentions(has_it, name) and not mentions(has_it_not, name)


def test_a_path_is_not_vouched_for_by_one_that_ends_alike():
    trace = changed("disk-alert.1", "/opt", "/mnt2/opt")
    assert posted("/mnt2/opt is 95% full.", trace, [])
    assert not posted("/opt is 95% full.", trace, [])


def test_a_step_stands_in_only_for_the_whole_name():
    trace, _ = cases()["near-miss-record.1"]
    question = trace.question.model_copy(update={"text": "orders K9 and k92?"})
    planned = [Call(tool="lookup", args={"name": "order", "id": each}) for each in ("K9", "k92")]
    assert unread(trace.model_copy(update={"question": question}), planned) == planned[:1]


def test_an_earlier_value_is_given_with_its_time():
    trace, earlier = cases()["other-host.1"]
    when = f"{earlier[0].steps[0].observed_at:%H:%M} UTC"
    assert posted("edge-2 is at 48%.", trace, earlier) == "edge-2 is at 48%."
    both = "edge-2 is at 48%. edge-5 is at 95%."
    assert posted(both, trace, earlier) == f"{both} (Read earlier, at {when}.)"


def test_a_state_that_was_read_again_is_only_past():
    up, down = cases()["service-up.1"][0], changed("why-down.1", "payments", "accounts")
    follow_up = up.model_copy(update={"steps": []})
    assert not posted("accounts is up.", follow_up, [up, down])
    assert posted("accounts is down.", follow_up, [up, down])
    assert posted("accounts was up earlier.", follow_up, [up, down])


def test_a_reading_that_was_taken_again_is_only_past():
    old, _ = cases()["disk-alert.1"]
    again = old.model_dump_json().replace("95%", "91%").replace('"value":95', '"value":91')
    new = type(old).model_validate_json(again)
    assert grounding.objections(Answer(text="/opt is 95% full."), new, [old])
    assert not grounding.objections(Answer(text="/opt is at 91%. Earlier it was 95%."), new, [old])


def test_each_value_cites_its_step():
    trace, earlier = cases()["disk-and-queue.1"]
    trace = trace.model_copy(update={"answer": "sync has 13 jobs waiting. /opt is 95% full."})
    cited = [
        (trace.answer[c.start : c.end], c.step_id) for c in grounding.citations(trace, earlier)
    ]
    assert cited == [("13", "c2"), ("/opt", "c1"), ("95%", "c1")]


WORDS = sorted({w for s in written("tuned")[:120] for w in re.findall(r"\w+|\S", s.text)})


@given(
    st.lists(st.sampled_from(WORDS) | st.text(max_size=4), max_size=25).map(" ".join),
    st.sampled_from(sorted(cases())),
)
def test_any_text_gets_a_verdict_and_an_invented_figure_never_passes(text, case):
    trace, earlier = cases()[case]
    assert grounding.objections(Answer(text=f"It holds 987654 files.\n{text}"), trace, earlier)
    assert isinstance(grounding.objections(Answer(text=text), trace, earlier), list)
