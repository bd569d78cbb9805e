"""The answer check: whether what a model wants to say rests on what the tools returned.

Findings and answers are read alike, into clauses that each have a subject. Every value, name and
state in an answer must then be matched by one in a result, of the same subject. Start at
`draft.py`, which runs the checks in order. Each stage imports only those before it.

1. `language` reads text.
       tokens       words, names, figures with their units, and times; `amounts` compares them
       parsing      tokens into `clauses`, each with the things that it is said of
       measures     what a figure measures, by the words around it: free or used, CPU or disk
       lexicon      the phrases that the check knows; `words` has its word lists
2. `evidence` reads a thread's steps.
       things       the hosts, queues, paths and so on that they name
       sources      each step as a `Source` of `items`: one for each value, name and state
       case         all of that and the question, as a `Case`; `sums` vets the calculator's part
3. `checks` holds an answer against the case. A `Reading` is the answer's clauses and `claims`.
   These make a `Claim` of each thing said, with the item that supports it or an objection:
       values       figures, times and dates (helped by `comparisons` and `excuses`)
       names        ids, paths, commands and links (`naming`)
       states       healthy, pending, deleted (`statement`, `implications`)
   These object to what a clause says:
       changes      "I restarted it"
       causes       "because of a deploy"
       advice       "Restart it"
       unseen       talk of what no tool saw
       severity     errors called warnings
   These object to the answer as a whole:
       assent       an opening "yes" or "no"
       omissions    what was found and is left out (`use`)
4. `draft` checks an answer, `decisions` the reason for a call, and `stored` a finished trace.

To mend a wrong verdict, add it to `VERDICTS` in tests/model/test_answer_check.py, and search
`checks` for the objection's words; a phrase that is merely unknown belongs in `lexicon`. Then
compare `python -m benchmarks.answers` before and after, and raise `CHECKER` in bot/trace.py.
"""

from bot.agent.grounding.decisions import objection_to_decision
from bot.agent.grounding.draft import ANSWER_LIMIT, Draft, objections
from bot.agent.grounding.stored import Citation, citations, review
from bot.trace import CHECKER

VERSION = CHECKER

__all__ = [
    "ANSWER_LIMIT",
    "VERSION",
    "Citation",
    "Draft",
    "citations",
    "objection_to_decision",
    "objections",
    "review",
]
