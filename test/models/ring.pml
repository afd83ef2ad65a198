// lib/libchannel/memory_channel.h: records go twice round a ring, and each must be read whole.
#include "weak.pml"

#define PUBLISH_RELEASE 1
#define PEEK_ACQUIRE 2
#define POP_RELEASE 3

#define SLOTS 2
#define RECORDS 4

byte payload[SLOTS], stamp[SLOTS], consumed;
bool old_payload_looks_like_stamp[RECORDS + 1];

// Which steps have been performed, for each record.
bool reserved[RECORDS], filled[RECORDS], scrubbed[RECORDS], published[RECORDS];
bool peeked[RECORDS], read[RECORDS], popped[RECORDS];

#define PREVIOUS(step) (n == 0 || step[n - 1])

proctype produce(byte n) {
    do
    :: d_step { !reserved[n] && PREVIOUS(reserved) && n < consumed + SLOTS -> reserved[n] = true }
    :: d_step { !filled[n] && reserved[n] -> payload[n % SLOTS] = n + 1; filled[n] = true }
    :: d_step { !scrubbed[n] && reserved[n] ->
                old_payload_looks_like_stamp[n + 1] = false; scrubbed[n] = true }
    :: d_step { !published[n] && reserved[n] && PREVIOUS(scrubbed) &&
                ORDERED_BY(PUBLISH_RELEASE, filled[n] && scrubbed[n] && PREVIOUS(published)) ->
                stamp[n % SLOTS] = n + 1; published[n] = true }
    :: filled[n] && scrubbed[n] && published[n] -> break
    od
}

proctype consume(byte n) {
    do
    :: d_step { !peeked[n] && ORDERED_BY(PEEK_ACQUIRE, PREVIOUS(peeked)) &&
                (stamp[n % SLOTS] == n + 1 || old_payload_looks_like_stamp[n]) -> peeked[n] = true }
    :: d_step { !read[n] && ORDERED_BY(PEEK_ACQUIRE, peeked[n]) ->
                assert(payload[n % SLOTS] == n + 1); read[n] = true }
    :: d_step { !popped[n] && peeked[n] && PREVIOUS(popped) && ORDERED_BY(POP_RELEASE, read[n]) ->
                consumed = n + 1; popped[n] = true }
    :: read[n] && popped[n] -> break
    od
}

init {
    byte n;
    atomic {
        for (n : 0 .. RECORDS - 1) {
            old_payload_looks_like_stamp[n + 1] = true;
            run produce(n);
            run consume(n)
        }
    }
}
