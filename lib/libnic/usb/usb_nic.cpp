#include "libnic/usb/usb_nic.h"

namespace barempi::nic::usb {

UsbNic::UsbNic(std::unique_ptr<Dwc2> host, Mac board_mac)
    : host_(std::move(host)), adapter_(find_adapter(*host_, board_mac)),
      in_{adapter_->attachment().in,
          host_->open_bulk(adapter_->attachment().device, adapter_->attachment().in)},
      out_{adapter_->attachment().out,
           host_->open_bulk(adapter_->attachment().device, adapter_->attachment().out)},
      incoming_{host_->allocate(adapter_->transfer_size()),
                host_->allocate(adapter_->transfer_size())},
      outgoing_(host_->allocate(slot_count * slot_size)), has_link_(adapter_->check_link().is_up) {
    start_receiving();
}

/// What a failed transfer carried is lost, like any frame on a network.
std::optional<bool> UsbNic::finish(Pipe& pipe) {
    constexpr uint16_t endpoint_halt = 0;
    const Channel::Outcome outcome = pipe.channel.poll();
    if (outcome == Channel::Outcome::running) {
        return std::nullopt;
    }
    pipe.token = pipe.channel.next_token();
    pipe.failures = outcome == Channel::Outcome::done ? 0 : pipe.failures + 1;
    if (pipe.failures == 1000) {
        throw std::runtime_error("the USB network adapter has stopped working");
    }
    if (outcome == Channel::Outcome::stalled) {
        host_->control(adapter_->attachment().device,
                       {ControlRequest::to_endpoint, ControlRequest::clear_feature, endpoint_halt,
                        pipe.endpoint.address},
                       {});
        pipe.token = Channel::Token::data0;
    }
    return outcome == Channel::Outcome::done;
}

void UsbNic::start_receiving() {
    in_.channel.start(incoming_[filling_], in_.token);
}

void UsbNic::take_transfer() {
    if (const auto went_well = finish(in_)) {
        unread_ = *went_well ? in_.channel.received() : Bytes{};
        filling_ ^= 1;
        start_receiving();
    }
}

Bytes UsbNic::receive() {
    if (const Bytes frame = adapter_->unwrap(unread_); !frame.empty()) {
        return frame;
    }
    take_transfer();
    return adapter_->unwrap(unread_);
}

DmaBuffer UsbNic::slot(size_t number) const {
    return outgoing_.part(number % slot_count * slot_size, slot_size);
}

MutableBytes UsbNic::begin_frame() {
    if (queued_ - sent_ == slot_count) {
        return {};
    }
    return slot(queued_).bytes.subspan(adapter_->header_size());
}

void UsbNic::send_frame(size_t size) {
    if (has_link_) {
        adapter_->write_header(slot(queued_).bytes, size);
        sizes_[queued_++ % slot_count] = adapter_->header_size() + size;
        flush();
    }
}

/// On USB a short packet ends a frame, so a frame that fills whole packets is followed by an empty
/// one.
void UsbNic::flush() {
    while (!piece_ || finish(out_)) {
        if (piece_) {
            const bool was_last = *piece_ == 0 || *piece_ % out_.endpoint.packet_size != 0;
            offset_ = was_last ? 0 : offset_ + *piece_;
            sent_ += was_last ? 1 : 0;
            piece_.reset();
        }
        if (sent_ == queued_) {
            return;
        }
        // QEMU, whose adapter is full speed, takes 250 µs for each packet but a transfer's first.
        const bool at_once = adapter_->attachment().device.speed == Speed::high;
        piece_ = std::min(sizes_[sent_ % slot_count] - offset_,
                          at_once ? slot_size : out_.endpoint.packet_size);
        out_.channel.start(slot(sent_).part(offset_, *piece_), out_.token);
    }
}

/// The interrupt is a level: a transfer that has ended unseen raises it at once.
bool UsbNic::prepare_to_sleep() {
    return unread_.empty();
}

void UsbNic::stop() {
    in_.channel.abort();
    if (piece_) {
        out_.channel.abort();
    }
    host_->stop();
}

LinkState UsbNic::check_link() {
    const LinkState link = adapter_->check_link();
    has_link_ = link.is_up;
    return link;
}

} // namespace barempi::nic::usb
