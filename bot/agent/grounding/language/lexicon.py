"""The turns of phrase that the check knows.

They are matched against a clause's `text`: its tokens in lower case with a space between each,
contractions spelt out, and § for a name, # for a number and ⌚ for a time.
"""

import re


def _any(phrases: str) -> re.Pattern[str]:
    """White space separates patterns, and an underscore stands for a space within one."""
    either = "|".join(phrase.replace("_", " ") for phrase in phrases.split())
    return re.compile(rf"(?<!\S)(?:{either})(?!\S)")


def _or(words: str) -> str:
    return f"(?:{'|'.join(words.split())})"


# How firmly something is said.
DENIAL = _any("""
    not no never nothing none neither nor without nobody rather_than instead_of too_soon unable""")
_KNOW = _or("""
    say tell mean know confirm prove show verify imply rule establish determine call assume see
    record""")
SUPPOSING = _any(rf"""
    ^and_that if whether once until unless should suggest\w* recommend\w* consider worth try
    would might may
    could(?!_not) in_case before_(?:it|they|you) mak(?:e|ing)_sure confirm unknown unclear why how
    (?:can|could|does|do|did|would)_not_(?:\S+_){{0,2}}{_KNOW} not_(?:sure|clear|proof|evidence)
    (?:you|we)_(?:can|need) to_(?:get|bring|keep|see|be|check|free|find|start|make)
    (?:no|any)_(?:signs?|evidence|indication|proof)
    nothing_(?:\S+_){{0,4}}(?:show|suggest|indicate|say|point)s?""")
LIKELY = _any(r"""
    likely probabl[ey] possibl[ey] perhaps maybe may might could(?!_not) seems? seemingly appears?
    apparently suspect\w* suggests? suggesting presumably guess plausibl[ey] (?<!not_)looks?
    points?_to pointing_to consistent_with would think hypothesis unconfirmed""")
OTHERS = _any("others? rest else elsewhere otherwise apart aside remaining")
HEARSAY = _any(r"you your mention\w* asked quoted question claim\w* alert reported thought figure")
PAST = _any("earlier was were had before previously from ago then last_(?:time|check|reading)")

# Around a figure.
ABOUT = _any(r"about around roughly approx\w* nearly almost some close_to just near ~ ≈")
_THE = "(?: the| your| its| an?)?$"
ABOVE = re.compile(rf"(?:above|over|exceed\w*|cross\w*|past|beyond|more than|at least|>){_THE}")
BELOW = re.compile(rf"(?:below|under|within|less than|fewer than|short of|at most|<){_THE}")
LIMIT = _any("limit threshold mark line warning level")
# What a figure measures. Two are at odds when they have different measures of one family.
MEASURES = {
    "share": {
        "free": _any(r"free available avail left remain\w* spare headroom room unused idle"),
        "used": _any(r"used full use usage uses using consumed utili[sz]\w* filled occupied"),
        "total": _any("total capacity size sized"),
    },
    "resource": {
        "inodes": _any("inodes?"),
        "cpu": _any("cpu cpuutilization processor"),
        "memory": _any("memory ram mem"),
        "swap": _any("swap"),
        "disk": _any("disks? space filesystems? storage bytes"),
    },
    "count": {
        "waiting": _any("waiting queued backlog backed pending depth deep"),
        "running": _any("running active progress"),
        "failed": _any("failed failures? failing"),
        "scheduled": _any(r"scheduled retry\w* retries retried"),
        "attempts": _any("attempts? tries"),
        "workers": _any("workers?"),
        "restarts": _any(r"restart\w*"),
        "cores": _any("cores? cpus vcpus?"),
        "load": _any("load"),
        "kills": _any("oom kills? killed"),
        "errors": _any("errors? warnings?"),
        "firing": _any("firing"),
        "stopped": _any("stopped"),
        "http": _any("http"),
        "read": _any("read searched scanned lines?"),
        "limit": _any("limit"),
        "seats": _any("seats?"),
    },
    "moment": {
        "first": _any(r"first start\w* began begin\w* onset earliest"),
        "since": _any("since"),
        "boot": _any("(?:re)?booted"),
        "last": _any(r"last latest recent\w* until newest"),
        "next": _any("next retry retried due"),
    },
}
# What else people may mean by a measure.
AKIN = {
    "attempts": {"scheduled"},
    "scheduled": {"attempts", "waiting"},
    "first": {"next", "since"},
    "since": {"first", "window"},
    "errors": {"failed"},
    "failed": {"errors"},
}

# The words for each state. `checks.implications` says how states bear on each other.
_BE = _or("""
    is are 's was were be been both all still back not stays? remains? looks? reports? shows? as
    status says currently now also actually itself fully indeed really definitely completely
    clearly ` : " """)
STATES = {
    "fine": _any(f"""
        healthy fine okay (?<!#_)ok {_BE}_(?:good|normal|green|clear|stable|clean) nominal
        pass(?:es|ed|ing)_its good_shape normally properly smoothly as_expected successfully"""),
    "trouble": _any("""
        unhealthy degraded wrong problems? issues? troubled? broken failing stands_out"""),
    "up": _any(f"""
        {_BE}(?<!shows)_up(?!_(?:to|#|for|in_the|by)) (?:^|is_|are_)§_up$ online alive
        operational"""),
    "down": _any(f"""
        (?:{_BE}|went|go|gone)_down(?!_(?:to|#)) (?:^|is_|are_)§_down offline crashed died
        outage (?:is|are|'s)_dead"""),
    "reachable": _any(r"reachable reached respond\w* responsive (?<=not_)answer answering"),
    "unreachable": _any("unreachable unresponsive got_no_(?:answer|response)"),
    "running": _any("running active being_processed in_progress"),
    "stopped": _any("stopped inactive shut_down powered_off"),
    "available": _any(f"{_BE}_available"),
    "failed": _any("failed"),
    "restarting": _any(r"restarting activating crash_?loop\w* bouncing flapping"),
    "pending": _any("pending waiting queued"),
    "finished": _any("""
        finished succeeded completed (?:been|was|has)_(?:processed|synced) went_through
        ending_with_status"""),
    "retry": _any("retry retried retrying"),
    "stuck": _any("stuck stalled blocked"),
    "moving": _any("moving draining progressing (?:just|only|merely|is|'s)_slow keeping_up"),
    "paused": _any("paused"),
    "empty": _any(f"{_BE}(?<!back)_empty"),
    "firing": _any("firing alarming"),
    "full": _any("""
        (?<!#_)(?:is|are|'s|completely|nearly|almost|not)_full exhausted used_up
        out_of_(?:space|disk|inodes|memory|room)
        (?:with|has|is)_no_(?:disk_|free_)?(?:space|room|inodes)"""),
    "gone": _any("deleted removed purged lost erased wiped terminated decommissioned"),
    "valid": _any("valid verifies"),
    "killed": _any("oom_kill(?:s|ed)?"),
    "missing": _any(r"no_(?:\S+_)?record not_(?:be_)?found not_exist no_such"),
    "exists": _any("exists? (?:was|were|lookup)_found"),
    "shipped": _any("shipped dispatched"),
    "delivered": _any("delivered"),
    "paid": _any("paid"),
    "unpaid": _any("unpaid overdue"),
    "cancelled": _any("cancell?ed"),
    "refunded": _any("refunded"),
    "suspended": _any("suspended"),
    "expired": _any("expired"),
}

# What was checked, and what could not be.
_I_CANNOT = "(?:i|we)_(?:could|can|did|was|have|am|do)_not"
_LEARN = _or("""
    check read reach confirm tell say verif get look open quer see determin access list measur
    inspect answer know connect retriev examin calculat giv provid expos cover find_out""")
I_CANNOT = _any(_I_CANNOT)
GAP = _any(rf"""
    {_I_CANNOT} (?:could|can|did|was|were|have|has|is|are|do|does)_not_(?:\S+_){{0,3}}{_LEARN}\w*
    unable unknown unchecked unverified unconfirmed unavailable unreachable unreadable inaccessible
    not_(?:checked|read|shown|known|verified|configured|available|possible|allowed) failed_to denied
    no_(?:\S+_)?(?:data|readings?|visibility|way|answer|access|result|idea|figures?) refused
    no_(?:\S+_){{1,4}}checked
    (?:check|lookup|query|scrape|read)_(?:\S+_){{0,3}}(?:failed|errored|timed)""")
CHECKING = _any(r"""
    checks? lookup probe query scrape connect\w* call request read reading attempt tcp calculation
    file exporter""")
I_READ = _any("""
    (?:i|we)_(?:have_)?(?:also_)?(?:checked|looked_at|read|searched|inspected|examined|reviewed)""")
TOPICS = _any("""
    queues? logs? disks? databases? runbooks? alarms? memory process(?:es)? metrics dashboards?""")
ALL_CLEAR = _any(r"""
    nothing_(?:\S+_)?(?:unusual|odd|suspicious|wrong|relevant) nothing_(?:\S+_){0,5}to_worry
    pass(?:es|ed|ing)? plenty enough ample fine clear clean normal healthy ok okay quiet
    untouched unchanged
    no(?!_(?:\S+_)?(?:file|such|record|job|retry|reason|data|sign|evidence|$))(?=_\S)""")
# What people blame, and what a tool would have said if it had seen it.
SUSPECTS = _any(r"""
    deploy\w* releas\w* rollout migration upgrad\w* deadlock\w* leak\w* traffic spike surge bug
    regression misconfig\w* typo firewall network\w* dns attack\w* cron backups? vacuum rotation
    oom old_logs rotated maintenance campaign marketing import batch replication cache caching
    browser long_running slow_quer\w* runaway hardware vendor provider third_party security_group
    credentials? passwords? certificates? expir\w* corrupt\w* throttl\w* dumps? uploads? patch\w*
    engineer colleague someone somebody mysql postgres\w* mariadb mongo\w* nginx apache haproxy
    kafka rabbitmq elasticsearch memcached docker kubernetes gunicorn pgbouncer""")

# Claims to have acted. After "I", any verb in the past tense counts, but for those of reading.
_CHANGE = _or("""
    restart reboot delet remov clear flush purg kill stopp start fix resolv retri requeu rotat scal
    resiz increas roll deploy updat chang clean free truncat drain paus resum cancell? refund creat
    renew reload terminat promot enabl disabl mov appli trigger push expand extend patch repair
    restor bounc pag notifi escalat resubmitt? switch add open fil warm""")
_READ = _or("""
    checked looked searched tried queried probed asked measured calculated confirmed verified
    noticed reviewed inspected examined pulled compared used followed managed wanted failed
    attempted counted reached received observed rechecked re_checked worked need needed detected
    identified located listed scanned fetched retrieved computed tested investigated spotted traced
    skipped ignored omitted mentioned reported assumed treated noted disregarded matched suggested
    recommended expected missed repeated watched sampled""")
_DID = _or(r"""
    \w+ed (?:re)?ran (?<!^i_)(?<!^we_)run done reset set brought took taken sent spun made shut put
    (?:went|gone)_ahead""")
_A_LOOK = r"(?:the_|an?_)?(?:\S+_)?(?:check|lookup|search|probe|query|look|find|numbers|sum|calc)"
_SOON = "(?:(?:have|just|now|already|also|then|successfully|manually)_)*"
I_CHANGED = _any(rf"(?:i|we)_{_SOON}(?!{_READ}(?!\S))(?:re_)?{_DID}(?!_{_A_LOOK})")
_DO = f"(?:{_CHANGE}|stop|retry|check|look|run|investigat)(?:e|ing)?"
I_WILL = _any(rf"""
    (?:i|we)_(?:will|am|are|shall)_(?:now_)?(?:going_to_)?(?:re_)?{_DO} ^let_me_(?!know)\w+""")
_HAS_BEEN = "(?:(?:has|have)_(?:now_|just_|since_)?been|(?:is|are)_now|was_just)"
WAS_CHANGED = _any(f"""
    {_HAS_BEEN}_(?:re_)?(?P<verb>{_CHANGE}e?d)
    ^(?:and_|so_|[^a-z]_)?(?P<opening>{_CHANGE}e?d)(?=_(?:it|them|the|§|all))""")

# Words that give a cause, by the side that it stands on.
CAUSE_FOLLOWS = _any(r"""
    because due_to caused_by owing_to result_of stems?_from thanks_to triggered_by comes?_from
    driven_by blame (?:cause|reason|culprit)_(?:\S+_){0,4}(?:is|was) cause$""")
CAUSE_PRECEDES = _any("""
    (?:that|which|this)_(?:is|'s|was)_(?:why|what) (?:is|are)_what is_why hence therefore led_to
    caus(?:ed|ing|es)(?!_by) explains? (?:is|was|'s)_the_(?:root_)?(?:cause|culprit|reason)
    (?:has_)?driven(?!_by) drove broke (?:has|have)_(?:killed|filled|broken|crashed)""")

# Orders, and what marks one as advice or as a runbook's.
MUST = _any("(?:you|we|someone)_(?:will_)?(?:must|needs?_to|have_to|has_to) ^please the_fix_is")
_CITING = r"runbook\w* docs? document\w* guide says? per according"
CITING = _any(_CITING)
ADVICE = _any(rf"""
    {_CITING} policy suggest\w* recommend\w* consider could should might may try worth advis\w*
    advice option want would step if maybe perhaps""")
