# What sentences mean. The first pattern that fits decides, and word order doesn't matter.
#
# has    Terms that must all hold. "a|b" is either, and "!a" is not a. A term is a concept from
#        words.yaml, something that is open for the person (@offer, @asked, @claim, @line, @watch,
#        @always, @booking, @running, @talking, @started), or one of these:
#          gpus      the sentence has selector words     place    … that name a host or a tag
#          person    … that name a person                count    … that ask for several
#          time      it gives a time or a length         pid      it has a PID or a job's id
#          question  it is a question, and no request    chatter  it has words that aren't known
#          asks      it has a question mark, even after "please"
#          length    it has a time that is no bare day   due      … or one without "for", which may tell of the past
#          span      it has a span of the day
# means  The verb. "@x verb" counts only while x is open. If several count, the person is asked which;
#        if none does, the pattern doesn't fit.
# close  The concepts must stand in one clause.
# unsure The reading is only a guess, so it never changes anything without asking.

# What is slowing a run
- {has: "slow|wrong|stuck my job question|why|polite !tell !watch !kill !stop !cancel !when !free !need !keep !extend !claim !release !howto !you", means: [why]}
- {has: "slow|wrong|stuck place|gpu|job|it why !tell !watch !kill !free !line !claim !claimed !you !person !@talking", means: [why]}
- {has: "slow|wrong place question|polite !who !using !tell !watch !kill !when !free !need !line !join !claim !release !extend !keep !theirs !you !@talking", means: [why], close: true}
- {has: "slow my job !who !tell !watch !kill !stop !cancel !when !free !need !line !join !claim !release !extend !keep !theirs !time !@asked !@talking !@claim !@offer", means: [why], close: true}
- {has: "slow place why !who !free !tell !watch !@talking", means: [why]}
- {has: "my gpu status why", means: [why]}
- {has: "my job why !line !you !free !kill !tell !ends !@talking !@asked", means: [why]}
- {has: "slow why !line !you !free !@talking", means: [why]}

# Questions about the bot and its commands
- {has: howto my job ends !when, means: [help]}
- {has: howto who|person using, means: [status]}
- {has: howto mine using !claim !release !cancel, means: [mine]}
- {has: howto status|using gpus !claim !release !cancel !tell !join !ask, means: [status]}
- {has: howto status gpu !claim !release !cancel !tell !join !ask, means: [status]}
- {has: howto line status, means: [queue]}
- {has: "howto @talking you", means: [reply]}
- {has: howto kill|stop job|it !cancel !release !pass !claim !claimed, means: [kill]}
- {has: howto free gpus !claim !tell !join !ask !release !keep, means: [free]}
- {has: howto, means: [help]}
- {has: how works, means: [help]}
- {has: "question doubt claimed !gpus !polite !what !when !howto !eta !it !@offer !@talking", means: [mine]}
- {has: "question ask !gpus !polite !who !what !doubt !gpu !@talking", means: [help]}
- {has: "question claim|release|pass !gpus !polite !i !who !what !my !mine !it !free !join !person !@talking !@offer", means: [help]}
- {has: "mine watch !howto !tell !my !job", means: [mine]}
- {has: eta claim !my !mine !gpus, means: [help]}
- {has: "when i question claim|pass|release|cancel|keep !@talking !tell !gpus", means: [help]}
- {has: exact !service, means: [help]}
- {has: "help !gpus !mine !@talking", means: [help]}
- {has: help !mine !chatter !gpus !it !you !sorry !thanks, means: [help]}
- {has: what claim|pass|release|keep|watch|service|token|tell !my !mine !i !you !polite !gpus !gpu !when !who !free !using !job, means: [help]}

# Bookings. A claim with a time to start becomes one, in book.go.
- {has: "@booking cancel|stop|undo|release|noneed claimed|claim|bookings !question !when !not", means: [cancel, "@claim release"], close: true}
- {has: "bookings !claim !extend !cancel !@talking !@asked !@offer", means: [bookings]}

# Quiet, and one's account
- {has: span quiet|mute|pinging, means: [quiet]}
- {has: span not|no|stop tell|ask, means: [quiet]}
- {has: quiet again !span !not, means: [quiet]}
- {has: quiet off|stop|cancel !mute !pinging, means: [quiet]}
- {has: quiet !gpu !gpus !job !mute !not !pinging !using, means: [quiet]}
- {has: "@always stop|cancel|noneed|refrain|off watch !gpus !line", means: [watch off]}
- {has: "@always stop|cancel|noneed|refrain pinging|tell job|ends !gpus !line !free", means: [watch off]}
- {has: "@always stop|cancel pinging|tell !gpus !@line", means: [watch off], unsure: true}
- {has: stop|cancel|not pinging|tell gpus, means: ["@line cancel", "@watch cancel"]}
- {has: stop|cancel pinging|tell, means: ["@line cancel", "@watch cancel"]}
- {has: "@talking mute sorry|you !stop !not", means: [reply]}
- {has: noneed|refrain tell ends|done, means: ["@watch cancel"], close: true}
- {has: mute !time !done !thanks !service !person, means: [mute]}
- {has: mute time, means: ["@asked keep"]}
- {has: mute|quiet !done !thanks !service !person, means: [mute]}
- {has: stop|cancel|not pinging, means: [mute]}
- {has: token need|polite|give|show !mine, means: [token]}
- {has: token, means: [token], unsure: true}
- {has: "login my|i|link|mine !web !@started !yes !no !job", means: [iam]}
- {has: web !service !time, means: [web]}
- {has: link !chatter, means: [web]}
- {has: link show|polite|need|tell|usage|give, means: [web]}
- {has: link i|my, means: [iam], unsure: true}

# Answers to "Was that you?"
- {has: "@started no", means: ["no"]}
- {has: "@started person !yes !mine !ask !question", means: ["no"]}
- {has: "@started no|not|theirs|who !question !free !line", means: ["no"]}
- {has: "@started yes|mine|my|i|it !question !free !need !tell !line !show !cancel !doubt", means: ["yes"]}

# During a request, "you" is the other person.
- {has: "@talking relay !time !done !still !notyet !keep !service !theirs", means: [reply]}
- {has: "@talking third question gpus !theirs !ask !tell", means: [status]}
- {has: "@talking third question !theirs !ask !time", means: [reply], unsure: true}
- {has: "@talking you !theirs !done !free !time !notyet !still !noneed !help !web", means: [reply]}
- {has: "@talking you done|free when|question|asks", means: [reply]}
- {has: "@talking @asked polite asks free !what !who !show !tell", means: [reply]}
- {has: my job why|health !service !who !kill !tell !watch !@asked, means: [mine], close: true}
- {has: keep claim|claimed !not, means: ["@claim claim"]}

# Ending a watch, and hearing about one's own runs
- {has: "@asked service !need !keep !still !time !question !not !tell", means: [service]}
- {has: stop|cancel|noneed|refrain watch, means: [cancel]}
- {has: "ends watch !tell !when !question", means: ["@watch cancel"], unsure: true}
- {has: "always tell ends|done job|my !free !frees !person !gpus !you", means: [watch always]}
- {has: "always tell my job !free !frees !person !gpus !what !you", means: [watch always]}
- {has: "always watch !free !frees !person !gpus !question", means: [watch always]}
- {has: tell ends|done my job !frees !person, means: [watch]}
- {has: "tell when ends|done job|i|my|pid|it !free !frees !person !need !line", means: [watch]}
- {has: tell when my job !free !person !need, means: [watch]}
- {has: tell my job !free !person !need !what, means: [watch]}
- {has: "tell when ends|done !gpus !gpu !one !free !frees !person !line @running", means: [watch]}
- {has: "tell when ends !free !frees !person !line @running", means: [watch]}
- {has: watch question still|you !polite, means: [mine]}
- {has: watch free|frees, means: [notify]}
- {has: watch mine|question|doubt !polite !my, means: [mine]}
- {has: "watch gpus !my !job !pid !@running", means: [notify]}
- {has: watch, means: [watch]}

# Leaving the line
- {has: "doubt line|join !cancel", means: [queue]}
- {has: "keep line gpus !cancel !@offer !@asked", means: [notify]}
- {has: "keep line !cancel !@offer !@asked", means: [queue]}
- {has: cancel join|tell|wait !job !leave, means: [cancel], close: true}
- {has: cancel|stop|noneed|release|off line !job !question, means: [cancel], close: true}
- {has: cancel|stop line !job, means: [cancel]}
- {has: noneed|stop|refrain join|tell|wait !job, means: ["@line cancel"], close: true}

# Joining it
- {has: knowif free !frees, means: [free]}
- {has: "join place time claim|coming !when !frees !line", means: [claim], unsure: true}
- {has: tell when freenow !frees !not, means: [free]}
- {has: "join|tell when free|frees|done|ends|gpus|gpu|one|idle|line !what !who", means: [notify]}
- {has: tell place !tellme !what !who !show !question !eta !ping !person !job !status, means: [notify]}
- {has: tell frees, means: [notify]}
- {has: tell free|frees gpus !tellme !what !who !show, means: [notify]}
- {has: tell free length !what !who, means: [notify]}
- {has: tell free|line gpus|gpu !tellme !what !who !show !question !eta, means: [notify]}
- {has: line frees question, means: [queue]}
- {has: "wait gpus|gpu !question !eta !what", means: [notify]}
- {has: thanks join !gpus !gpu !one !line !polite, means: [thanks]}
- {has: "@line join !gpus !gpu !one !line !question", means: [queue]}
- {has: "join !question !it", means: [notify]}
- {has: "join line|gpus|gpu !mine !who !what !eta", means: [notify]}
- {has: "line need|give|extend|claim gpus|gpu|one !what !who !eta !mine !show !status !pass !theirs !it !ask !person !question", means: [notify]}
- {has: when frees|free need|claim|write|polite !question !eta !what !show !person !it !you, means: [notify]}
- {has: "when frees !question !eta !what !show !@talking", means: [notify]}
- {has: "gpus when person !question !ask !@talking !show !who", means: [notify]}

# Answers to a nudge or a request
- {has: "@asked service !time !question !not", means: [service]}
- {has: "@asked service notyet !question !time", means: [service]}
- {has: "@asked service !need !keep !still !question !not", means: [service]}
- {has: "@asked service my|it !time !need !still !question", means: [service], unsure: true}
- {has: "@asked due done|ends|theirs|free|release|kill|stop|yes|sorry !question !eta !usage !count", means: [keep]}
- {has: "@asked time keep|still|notyet|extend !question !eta !usage !count", means: [keep]}
- {has: "@asked time it|using|job|yes !done !theirs !question !eta !usage !count", means: [keep]}
- {has: "@asked time need !gpu !count !question", means: [keep]}
- {has: "@asked soon !question !eta !gpu", means: [keep]}
- {has: "@asked done|ends|release|theirs|kill when !question", means: [keep]}
- {has: "@asked notyet !question", means: [keep]}
- {has: "@asked not done|ends|kill|stop|release|cancel|theirs|idle|free !question", means: [keep]}
- {has: "@asked noneed !still", means: [done]}
- {has: "@asked keep !line !question", means: [keep]}
- {has: "@asked keep !my !question", means: [keep]}
- {has: "@asked still need|using !line !question", means: [keep]}
- {has: "@asked still !line !question !free !done", means: [keep]}
- {has: "@asked kill theirs|yes|okay|polite !question !done", means: [kill]}
- {has: "@asked no using|job|i !question !noneed !done !theirs !you", means: [keep]}
- {has: "@asked done|theirs|release !question !person !free", means: [done]}
- {has: "@asked free it|you !question !who !what !show !tell !need !gpu", means: [done]}
- {has: "@asked theirs|done !question !kill", means: [done]}
- {has: "@asked claim it !question !@offer", means: [done]}
- {has: "@asked kill|stop it|job|yes|okay !question", means: [kill]}
- {has: "@asked need|using|extend it !question !asks !not !you !free", means: [keep]}
- {has: "@asked extend !question !@claim", means: [keep]}
- {has: "@asked using i|no|job !question !asks !not !what !mine !who !show !free !need", means: [keep]}

# Answers to an offer
- {has: "@offer not free !question !who !theirs !pass", means: [pass], unsure: true}
- {has: "@offer goahead theirs !no !not !third !person !who !give", means: [claim]}
- {has: "@offer cancel !leave !pass !question !line", means: [pass, cancel]}
- {has: "@offer pass|noneed|theirs|notyet|leave !question !line", means: [pass]}
- {has: "@offer notyet|noneed !question !cancel", means: [pass]}
- {has: "@offer pass|theirs", means: [pass]}
- {has: "@offer claim|coming|keep|extend|mine !question !what !line !no !show", means: [claim]}
- {has: "@offer need|using it|time !question !no !not", means: [claim]}
- {has: "@offer away !question !length !soon", means: [pass]}
- {has: "@offer time|soon yes|okay|thanks !not !no", means: [claim]}

# Giving things up
- {has: kill !question, means: [kill]}
- {has: "stop job polite !tell !watch !question !not !@talking", means: [kill]}
- {has: "@running stop job !tell !watch !question !not !line !when !done !@talking !@asked", means: [kill], close: true}
- {has: kill|stop|cancel|ends job|pid my|pid !tell !watch !question !line !claimed !claim !when !done !@talking, means: [kill], close: true}
- {has: kill, means: [kill]}
- {has: "theirs line !question !@offer", means: ["@line cancel"], unsure: true}
- {has: refrain line !question, means: ["@line cancel"], unsure: true}
- {has: owner polite release|give !who !what !@talking, means: [ask], unsure: true}
- {has: "@running done my|i|mine job|it|place !question !not !tell !when !what !claimed !person !@claim !@line", means: [done], unsure: true}
- {has: "my job|gpu keep|still|need it|still|keep time !question !@claim !line !free", means: [keep]}
- {has: "my job|gpu service !question !not !kill", means: [service]}
- {has: "@running job service place !question !not !kill !need !free", means: [service]}
- {has: "@running still need it time place !question !@claim !line", means: [keep]}
- {has: "still need my job|gpu|gpus !question !@claim !line", means: [keep], unsure: true}
- {has: "@line ask third !gpus !tell !@talking", means: [ask], unsure: true}
- {has: "ask person|owner !tell !@talking", means: [ask]}
- {has: "ask person|owner|who gpus !write !tell !it !chatter !question !you", means: [ask]}
- {has: "ask who gpus !tell !question !write !@talking", means: [ask]}
- {has: "ask gpus !tell !write !free !who !what !question !@talking", means: [ask]}
- {has: "tell person !when !what !who !i !@talking", means: [ask], unsure: true}
- {has: "ping person !when !@talking", means: [ask], unsure: true}
- {has: "need person place !who !what !show !status !using !usage !@talking", means: [ask], unsure: true}
- {has: "person need|release|give|theirs polite !who !what !show !status !using !usage !@talking", means: [ask], unsure: true}
- {has: "release !person !frees !question !@talking", means: [release]}
- {has: "release !person !frees", means: ["@claim release", "@offer pass"]}
- {has: "give|done back !person !@talking", means: [release]}
- {has: cancel|stop|ends|undo claimed|claim !eta !question !when !what, means: [release], close: true}
- {has: "noneed !person !count", means: ["@claim release", "@line cancel", "@watch cancel"]}
- {has: "done|theirs !person !question !who !what !when !usage !ends", means: ["@claim release"]}
- {has: "done gpus i !person !question", means: ["@line cancel"], unsure: true}
- {has: "leave claimed|it|gpus|my|tell|join|watch !person", means: ["@line cancel", "@watch cancel", "@claim release"]}
- {has: "cancel !leave !person", means: ["@booking cancel", "@line cancel", "@watch cancel", "@claim release"]}
- {has: "stop !person !chatter", means: ["@line cancel", "@watch cancel"], unsure: true}
- {has: undo line, means: ["@line cancel"]}
- {has: undo gpus|claimed, means: ["@claim release", "@line cancel"]}
- {has: undo, means: [undo]}

# Whatever else is said during a request is for the other person.
- {has: "@asked time !chatter !free !gpu !gpus !usage !past !question !what", means: [keep]}
- {has: "@asked length !free !gpu !gpus !usage !past !question !what", means: [keep]}
- {has: "@asked no due !question !you", means: [keep]}
- {has: "@asked due !question !you !past !free !gpu !gpus", means: [keep], unsure: true}
- {has: "@talking chatter|it|you|sorry|why|ask|doubt|time|soon|when|but !yes !no !free !status", means: [reply]}
- {has: "@talking chatter you|it|i|my", means: [reply]}
- {has: "@talking i my !question !polite !free !show !what !line", means: [reply]}
- {has: "@talking it|you|thereis free", means: [reply]}

# Claims
- {has: "extend !line", means: ["@claim claim"]}
- {has: "keep|still|need time !count !free !line", means: ["@claim claim"]}
- {has: "length !count !free !line !usage !past !question !what !chatter", means: ["@claim claim"]}
- {has: "keep !line", means: ["@claim claim"]}
- {has: "@claim claim time it !gpus !not", means: [claim]}
- {has: what claim|using|need polite !who !my, means: [free]}
- {has: claimed|claim who|person, means: [status]}
- {has: claim gpus polite|length !what !who !show !asks !free, means: [claim]}
- {has: claimed|claim mine, means: [mine]}
- {has: claim what|show my|i !free, means: [mine]}
- {has: claim gpus|gpu|one !health !what !who !question !show !free, means: [claim]}
- {has: claim free gpus|gpu|one !health !what !who !question !show !job !chatter !when, means: [claim]}
- {has: claim !health !what !who !free !show !job !chatter, means: [claim], unsure: true}
- {has: place length !question !need !free !usage !past !using !chatter !tell !join !line, means: [claim], unsure: true}
- {has: extend time|claimed|my, means: [claim], unsure: true}

# Usage
- {has: usage gpus !past !time !person, means: [status]}
- {has: usage, means: [usage]}
- {has: past using|hog|status|idle|show|who|what !free, means: [usage]}

# The line
- {has: eta my claimed|claim, means: [mine]}
- {has: "@claim eta i|it|my !line !person !place", means: [mine]}
- {has: eta mine !line, means: [mine]}
- {has: "who line !using !hog", means: [queue]}
- {has: eta free|frees gpus, means: [status]}
- {has: eta my job, means: [mine]}
- {has: eta claimed|claim, means: [mine]}
- {has: eta using|person|job, means: [status]}
- {has: line gpus !what !who !eta !mine !show !question !my !status !i, means: [notify, queue]}
- {has: line i !what !who !eta !mine !show !question !status !my !still gpus, means: [notify]}
- {has: line free gpu|gpus !eta !frees !who, means: [free]}
- {has: "mine claim|claimed|using line", means: [mine]}
- {has: line|eta, means: [queue]}

# One's own things
- {has: "it|job question still|ends|done|using !gpus !who !free !@talking @watch", means: [mine]}
- {has: who|theirs place !free !need, means: [status]}
- {has: who using gpu|what !my !mine !free, means: [status]}
- {has: "my job|claimed|status|using|watch|show !free !need !who !person", means: [mine], close: true}
- {has: "my job !gpus !gpu !free !need !who !person", means: [mine]}
- {has: "mine !free !need !person !who", means: [mine]}
- {has: "mine using|job|claimed !free !person !who", means: [mine]}
- {has: "what gpu i using|show !free !need !polite", means: [mine]}
- {has: "my gpu|gpus !free !need !who !person", means: [mine], close: true}
- {has: "what|show i using|claimed !free !need !who !person !gpus !gpu !job", means: [mine]}

# What is free, and who runs what
- {has: "not using gpu|gpus|what !i !job !person !my", means: [free], close: true}
- {has: who idle|hog|using|job !free, means: [status]}
- {has: who gpus !free !need, means: [status]}
- {has: what|who not free !frees, means: [status], close: true}
- {has: "using gpus question !free !idle !need !mine !polite !my !what", means: [status]}
- {has: free|frees, means: [free]}
- {has: "@talking thanks person !question", means: [reply]}
- {has: person, means: [status]}
- {has: idle gpu|gpus|what !who !job, means: [free]}
- {has: gpu mine|i question !place !who !using, means: [free]}
- {has: "status|hog|idle|health|claimed !need", means: [status]}
- {has: "need status", means: [status]}
- {has: "need !chatter !it !mine !@claim !@talking !@offer", means: [free]}
- {has: "need i !it !mine !my !@claim !@talking !@offer", means: [free]}
- {has: "need gpu|gpus|one|memory|job !mine", means: [free]}
- {has: "using gpu|gpus|what|job|show|question !okay !yes !no !i", means: [status]}
- {has: tell gpus !what !show !who !ping, means: [notify]}
- {has: what gpus place, means: [status]}
- {has: what|show|question gpus !place, means: [free]}
- {has: gpus gpu !place !show, means: [free]}
- {has: show|job|memory gpus|gpu|what, means: [status]}
- {has: "show|who !chatter", means: [status]}
- {has: "gpu question|what|polite !gpus !chatter", means: [free]}
- {has: "tell !chatter !what !it !ping", means: [notify]}
- {has: "why !chatter", means: [mine]}
- {has: "pid|job !chatter !yes !no", means: [mine]}

# Short answers, and manners
- {has: "@asked not polite !chatter !gpus !question !@talking", means: [keep]}
- {has: "no !yes !question", means: ["no"]}
- {has: "pass !question", means: ["no"]}
- {has: "yes !no !not !but !doubt !question", means: ["yes"]}
- {has: "@talking thanks|hello|need|done|not", means: [reply]}
- {has: "thanks !gpus !@offer !@asked", means: [thanks]}
- {has: "okay !gpus !chatter !not !but !question", means: [okay]}
- {has: "thanks !gpus", means: [thanks]}
- {has: "hello|ping !gpus", means: [hello]}
- {has: "@asked ends|stop|kill|cancel it !question", means: [done], unsure: true}
- {has: "sorry|done|okay !gpus !chatter !@talking", means: [thanks]}
- {has: "noneed|cancel|stop !chatter", means: [cancel], unsure: true}
- {has: "done|noneed gpus !question", means: [release], unsure: true}
- {has: "i !chatter !gpus !gpu !need !it", means: [mine]}

# The likeliest readings of what is left
- {has: "@talking !gpus", means: [reply]}
- {has: gpus !place !chatter, means: [free]}
- {has: place polite|ping|gpu !chatter, means: [status]}
- {has: gpus question, means: [status]}
- {has: gpus, means: [free, status]}
- {has: gpu|need, means: [free, status, notify]}
