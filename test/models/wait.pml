// kernel/calls.cpp and kernel/core.cpp: a thread waits on a word that another changes and wakes.
// Only the kernel lock orders their plain accesses, and the waiter must not stay asleep.
#include "weak.pml"

#define LOCK_ACQUIRE 1
#define UNLOCK_RELEASE 2

bool word, locked, queued;

active proctype waiter() {
    bool holds, loaded, changed, stored, released;
    do
    :: d_step { !holds && !locked -> locked = true; holds = true }
    :: d_step { !loaded && ORDERED_BY(LOCK_ACQUIRE, holds) -> changed = word; loaded = true }
    :: d_step { !stored && holds && loaded -> queued = !changed; stored = true }
    :: d_step { !released && holds && ORDERED_BY(UNLOCK_RELEASE, stored) ->
                locked = false; released = true }
    :: stored && released -> break
    od;
    !queued
}

active proctype waker() {
    bool changed, holds, loaded, found, stored, released;
    do
    :: d_step { !changed -> word = true; changed = true }
    :: d_step { !holds && !locked -> locked = true; holds = true }
    :: d_step { !loaded && ORDERED_BY(LOCK_ACQUIRE, holds) -> found = queued; loaded = true }
    :: d_step { !stored && holds && loaded -> queued = queued && !found; stored = true }
    :: d_step { !released && holds && ORDERED_BY(UNLOCK_RELEASE, changed && stored) ->
                locked = false; released = true }
    :: changed && stored && released -> break
    od
}
