// Each step of the channel's protocols as a function of its own, whose machine code a test reads.
#include "libchannel/doorbell.h"
#include "libchannel/memory_channel.h"

using namespace barempi;
using namespace barempi::channel;

extern "C" {

[[gnu::flatten]] void commit(Producer& producer, size_t size) {
    producer.commit(size);
}

[[gnu::flatten]] size_t peek(Consumer& consumer) {
    return consumer.peek().size();
}

[[gnu::flatten]] bool pop(Consumer& consumer, const Bytes& record) {
    return consumer.pop(record);
}

[[gnu::flatten]] bool ring(Doorbell& bell) {
    return bell.ring(0);
}

[[gnu::flatten]] void take_pending(Doorbell& bell, void (*visit)(unsigned)) {
    bell.take_pending(visit);
}

[[gnu::flatten]] void unwatch(Doorbell& bell) {
    bell.unwatch(0);
}

[[gnu::flatten]] void announce_sleep(Doorbell& bell) {
    bell.announce_sleep();
}
}
