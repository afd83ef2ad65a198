// lib/libchannel/doorbell.h: two sources each publish a record while the owner stops watching them
// and goes to sleep. The owner must end up with both, and not asleep.
#include "weak.pml"

#define RING_FENCE 1
#define SLEEP_FENCE 2
#define PENDING_THEN_WORD 3
#define TAKE_ACQUIRE 4
#define UNWATCH_FENCE 5

bool record[2], watched[2], pending[2], word_says_asleep;
bool sleeping; // In the kernel. wait.pml shows that its check and its wake-up act as single steps.

proctype source(bit me) {
    bool stored, asked, was_watched, rang, looked, saw_asleep, must_wake;
    do
    :: d_step { !stored -> record[me] = true; stored = true }
    :: d_step { !asked && ORDERED_BY(RING_FENCE, stored) -> was_watched = watched[me]; asked = true }
    :: d_step { !rang && asked && !was_watched && stored -> pending[me] = true; rang = true }
    :: d_step { !looked && ORDERED_BY(RING_FENCE, stored) && ORDERED_BY(PENDING_THEN_WORD, rang) ->
                saw_asleep = word_says_asleep; looked = true }
    :: stored && asked && was_watched -> break
    :: rang && looked ->
       if
       :: saw_asleep -> d_step { must_wake = word_says_asleep; word_says_asleep = false }
       :: else
       fi;
       sleeping = sleeping && !must_wake;
       break
    od
}

bool got[2];

inline take_pending(who) {
    d_step { taken = false; peeked = false };
    do
    :: d_step { !taken -> was_pending = pending[who]; pending[who] = false; taken = true }
    :: d_step { !peeked && ORDERED_BY(TAKE_ACQUIRE, taken) -> found = record[who]; peeked = true }
    :: taken && peeked -> break
    od;
    got[who] = got[who] || (was_pending && found)
}

inline unwatch(who) {
    d_step { cleared = false; peeked = false };
    do
    :: d_step { !cleared -> watched[who] = false; cleared = true }
    :: d_step { !peeked && ORDERED_BY(UNWATCH_FENCE, cleared) ->
                got[who] = got[who] || record[who]; peeked = true }
    :: cleared && peeked -> break
    od
}

// It watches source 0 until it sleeps, and gives up on source 1 before that.
proctype owner() {
    bool taken, peeked, was_pending, found, cleared, announced, checked, news, was_watching;
    unwatch(1);
    do
    :: got[0] && got[1] -> break
    :: else ->
       d_step { was_watching = watched[0]; cleared = false; announced = false;
                peeked = false; checked = false; news = false };
       do
       :: d_step { !cleared -> watched[0] = false; cleared = true }
       :: d_step { !announced -> word_says_asleep = true; announced = true }
       :: d_step { !peeked && ORDERED_BY(SLEEP_FENCE, cleared && announced) ->
                   found = was_watching && record[0]; peeked = true }
       :: d_step { !checked && ORDERED_BY(SLEEP_FENCE, cleared && announced) ->
                   news = pending[0] || pending[1]; checked = true }
       :: cleared && announced && peeked && checked -> break
       od;
       got[0] = got[0] || found;
       sleeping = !found && !news && word_says_asleep;
       !sleeping;
       word_says_asleep = false;
       take_pending(0);
       take_pending(1)
    od
}

init {
    atomic {
        watched[0] = true;
        watched[1] = true;
        run source(0);
        run source(1);
        run owner()
    }
}
