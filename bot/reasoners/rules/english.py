"""Word lists. Nothing here is about any one tool."""

from tools.cues import words

# Words that name nothing: never a service or an id, and never a sign of an unknown subject.
COMMON = frozenset(
    words("""
    a about actually after again ago alert alerting alerts all already also am an and another any
    anyone anything anywhere are aren't around as at back bad be because been before being below
    best better both broken but by came can can't cannot cant check checking come coming could
    couldn't current currently day did didn't didnt do does doesn't doesnt doing don't done dont
    each else enough even ever every everything exactly far few fine fire firing folks for from get
    gets getting give go goes going good got great guys had has hasn't have haven't having he hello
    help her here hey hi high him his hour hours how how's hows i i'd i'm i've idea if im in info
    information into is isn't isnt issue issues it it's its itself just keep keeps know last
    lately latest least less let like list look looking looks lot low machine make many may maybe
    me mean might min mins minute minutes moment more morning most much must my near nearly need
    needs never new next night no normal not nothing now number of off often oh ok okay old on once
    one ones only onto or other others our out over page paged pct per percent please pls plz
    problem problems prod production properly quick quickly rather really recent recently report
    right said same say says see seem seems seen she should show showing shown shows since so some
    somebody someone something soon sorry still such sure take team tell than thank thanks that
    that's the their them then there there's these they thing things think this those though
    through thx till time to today tonight too total try under until up update us very want
    wanted was wasn't way we we're well went were what what's whats when when's where where's
    wheres whether which while who who's why why's will with within without won't wonder
    wondering wont would wrong yes yesterday yet you your box boxes host hosts server servers
    system systems node nodes almost close customer user count times
    """)
)

PRONOUNS = frozenset(words("it it's its that them they those there this one"))
AGAIN = frozenset(words("again now still recheck refresh update yet"))

QUESTION_WORDS = words("""
    is are was were isn't aren't do does did doesn't didn't has have can could will would should
    what what's whats why when where where's which who how how's hows any anything whether if
    check show tell list find look give please
""")

CHANGE_VERBS = words("""
    restart reboot bounce stop start kill terminate shutdown shut_down power_off turn_off turn_on
    delete remove rm drop flush flushall flushdb purge wipe erase truncate clear clean empty prune
    free_up retry requeue re-queue rerun re-run replay resend resync re-sync cancel pause resume
    scale resize grow expand extend increase decrease raise lower bump deploy redeploy rollback
    roll_back revert upgrade downgrade install uninstall patch update change modify edit set reset
    enable disable create add insert move rename rotate reload fix repair restore failover
    fail_over drain detach attach unmount umount remount launch spin_up run execute sudo refund
    mark block unblock revoke grant get_rid_of nuke compress push trigger force
""")

# After one of the verbs above, these show that it was a noun, or asked only for words.
NOT_AN_OBJECT = words("""
    count counts time times status state history reason loop loops schedule limit rate me us on of
    is was are were has did failed fails failing happened stuck pending a_check a_health_check
    a_status_check a_quick_check checks
""")

POLITE = words("""
    please pls plz kindly just now then also and so ok okay hey hi quickly go_ahead_and go_and
    can_you could_you would_you will_you can_u could_u can_we could_we can_someone could_someone
    would_you_mind let's lets i_need_you_to i_want_you_to i'd_like_you_to we_need_to i_need_to
    i_want_to need_to you_should you_must you_can try_to try_and time_to help_me if_so if_not
    are_you_able_to
""")
