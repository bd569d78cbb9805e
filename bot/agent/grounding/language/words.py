"""Lists of English words. Patterns are in `lexicon`."""

from bot.reasoners.rules.text import stem


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def _stems(words: str) -> frozenset[str]:
    return frozenset(map(stem, words.split()))


CONTRACTED = {"ca": "can", "wo": "will", "'ve": "have", "'ll": "will", "'re": "are", "'m": "am"}
# Each starts a new clause.
JOINERS = _set("""
    and but while whereas although though however with vs versus because so which unlike except
    plus where""")
# A clause of only these says nothing by itself.
AROUND_NAMES = _set("""
    § , : ( ) ` and on in for the both neither either nor or host hosts order orders queue job
    service instance unit of as also with""")

# Capitals and digits that name nothing of the operator's.
JARGON = _set("""
    i ok utc gmt cpu cpus ram oom http https url urls dns tcp tls ssl ssh aws ec2 rds ebs s3 elb
    asg ecs sqs iam api db id ids ip io sql json pid os vm redis cloudwatch cloudtrail 5xx 4xx 2xx
    dlq sigterm sigcont sigkill sighup ai fyi eta tl dr asap linux slack opslens rq ui
    gb gib mb mib na""")
# These say nothing of what a sentence is about.
FILLER = _set("""
    a an the this that these those it its they their them there here which what who one each every
    any all both no not none nothing something anything everything neither either other another
    same such our your my his her whole entire only first last next new old main and but or so as
    of in on at to for from by with if than then also still now just itself is are was were be been
    being has have had do does did will would can could should may might 's i we you me up out
    about into over after before get got see found find per via more some very due caused cause
    reason job jobs task work worker workers message record order orders customer invoice item
    service services unit units process processes host hosts box boxes machine machines server
    servers node nodes instance instances database databases db queue queues broker endpoint check
    checks lookup probe health status state body response log logs warning application app system
    systems systemd upstream downstream backend dependency proxy port filesystem filesystems mount
    mounts volume swap usage alert retry retries attempt run connection exporter else
    rest two three unknown relevant affected failing empty running stopped live recent current
    older newer own listed known configured named matching related local remote single full large
    small big processing background delivery retention cleanup side again yet already actually
    really currently definitely certainly probably likely apparently otherwise however yes though
    although while since because when where whether why how says show shows showing reports
    confirms""")
# What may stand where a name could: before "queue", or as the subject of "is down".
NOT_NAMES = FILLER | _set("""
    space storage disk disks inode inodes memory load
    error errors alarm alarms failed stuck missing dead""")
ORDINARY = _stems("""
    access account action activity addition address advance age amount answer area aspect audit
    backlog behaviour bit bottom build call capacity case change charge client code command
    comparison concern condition config configuration confirmation content context control copy
    count course data date day deletion depth detail diagnosis direction directory document doubt
    effect end entry environment event evidence example excess execution exit explanation fact
    failure fault figure file finding fix flight folder form future general good guide hand handler
    headroom help history hour idea impact incident info information input instruction inventory
    investigation issue kind latency level limbo limit line list listener location look loop manual
    match matter meantime measurement metric minute mode moment monitoring month morning name need
    network night note notice number open operation option outcome output overall page part
    particular past path payload people performance period permission person picture place plan
    point policy practice pressure priority problem procedure production progress proof purpose
    query question rate reading real recovery reference region render report request resource
    restart result review risk room root rule runbook schedule scope search second section sense
    setting setup shape short sight sign situation size someone source speed stage start startup
    step suggestion summary symptom table target team term test text thing time timeout timing
    today total traffic trouble try turn type uptime use user value verdict version view wait way
    week window word yesterday he she nobody anyone everyone themselves much many most less few
    several enough sure later earlier well far long once twice half ok yep nope unclear please
    sorry seems appears took""")

# Verbs that give an order when an object follows, and some that do with anything after them.
ORDERS = _set("""
    restart reboot run clear delete remove free increase raise scale add rotate roll flush purge
    kill stop start fix retry requeue resubmit redeploy deploy upgrade update resize expand extend
    grow clean truncate reload renew contact call page escalate ask tell check verify investigate
    wait bring set use switch move disable enable drain cancel refund reinstall replace recreate
    restore revert failover fail ignore sign log chmod grant bump spin rerun correct change create
    open give point go follow send email mark make take look vacuum promote terminate wipe archive
    pause resume apply launch turn shut attach install reset keep treat push ship merge unpause""")
ONLY_ORDERS = _set("restart reboot redeploy requeue flush delete remove increase rerun")
NOT_VERBS = NOT_NAMES | _set("""
    note given ran read saw above across against along among around behind below beyond despite
    during except inside like near off once outside through under unlike until upon within without
    half plus maybe right sorry today worth""")

# These do not tell one group of errors from another.
COUNTED = _stems("job time error line fail check call worker first last")
# These add nothing of their own to a cause.
NEUTRAL = _stems("""
    pick alive take handle process reach answer respond return refuse keep happen make made going
    come hit stay sit wait exist land sync work able want need try put run longer never simply
    exhausted nearly almost ran low high unable lack evidence issue problem""")
