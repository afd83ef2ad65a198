// A weakly ordered processor, for spin. ARMv8 makes a store visible to all other cores at once, so
// it is enough to have one memory and to let each core perform its accesses in any order.
//
// So a thread here is a set of steps, each with a guard that names the steps that must come before
// it: those that its orderings demand, those on the same word, and for a store the loads that decide
// whether it happens. A load needs no such decision, as processors guess.
//
// -DWEAKEN=NAME drops one ordering, and spin must then find a fault.
#ifndef WEAKEN
#define WEAKEN 0
#endif

#define ORDERED_BY(ordering, earlier) (WEAKEN == ordering || (earlier))
