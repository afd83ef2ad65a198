#include "libmpi/io/two_phase.h"

#include "libmpi/coll/internal.h"

namespace barempi::mpi::io {
namespace {

using coll::Schedule;

constexpr int64_t stripe_size = mib;
constexpr int64_t small_piece = 64 * kib;
constexpr int64_t nothing_left = INT64_MAX;

struct Summary {
    int64_t begin = nothing_left;
    int64_t end = 0;
    int64_t count = 0;
    int64_t size = 0;
    int64_t overlaps = 0;
};

bool is_worth_it(Communicator& communicator, Pieces pieces) {
    Summary own;
    for (const FilePiece piece : pieces) {
        own = {std::min(own.begin, piece.offset), piece.end(), own.count + 1, own.size + piece.size,
               own.overlaps + (piece.offset < own.end ? 1 : 0)};
    }
    std::vector<Summary> all = coll::gather_all(communicator, own);
    std::ranges::sort(all, {}, &Summary::begin);
    Summary total;
    bool is_interleaved = false;
    for (const Summary& each : all) {
        is_interleaved |= each.begin < total.end;
        total = {0, std::max(total.end, each.end), total.count + each.count, total.size + each.size,
                 total.overlaps + each.overlaps};
    }
    return is_interleaved && total.overlaps == 0 && total.count > communicator.size() &&
           total.size / total.count < small_piece;
}

template <typename T> using ByRank = std::vector<std::vector<T>>;

/// `in` has the right sizes already.
template <typename Out, typename In> void trade(Communicator& communicator, Out& out, In& in) {
    Schedule schedule(communicator, coll::Kind::alltoall);
    const coll::BlockList sent = schedule.make_blocks(out.size());
    const coll::BlockList received = schedule.make_blocks(in.size());
    for (size_t rank = 0; rank < sent.size(); rank++) {
        sent[rank] = std::as_writable_bytes(std::span(out[rank]));
        received[rank] = std::as_writable_bytes(std::span(in[rank]));
    }
    coll::alltoall(schedule, sent, received);
}

class Transfer {
  public:
    Transfer(Communicator& communicator, const HostFile& file, bool writes, Pieces pieces,
             MutableBytes data)
        : communicator_(communicator), file_(file), writes_(writes), pieces_(pieces), data_(data) {}

    /// Returns how many bytes have moved: those that lie before `file_end`.
    size_t run(int64_t file_end) {
        for (;;) {
            const int64_t own = next_offset() < file_end ? next_offset() : nothing_left;
            const int64_t start = coll::range_of(communicator_, own).least;
            if (start == nothing_left) {
                break;
            }
            move_stripes(start, file_end);
        }
        coll::all_or_none(communicator_, [&] {
            if (failure_) {
                std::rethrow_exception(failure_);
            }
        });
        return moved_;
    }

  private:
    int64_t next_offset() const {
        return pieces_.empty() ? nothing_left : pieces_[0].offset + cut_;
    }

    /// Takes this rank's pieces up to `end`, and returns their data.
    MutableBytes take_until(int64_t end, std::vector<FilePiece>& taken) {
        const size_t first = moved_;
        while (next_offset() < end) {
            const int64_t size = std::min(pieces_[0].end(), end) - next_offset();
            taken.push_back({next_offset(), size});
            moved_ += size;
            cut_ += size;
            if (cut_ == pieces_[0].size) {
                pieces_ = pieces_.subspan(1);
                cut_ = 0;
            }
        }
        return data_.subspan(first, moved_ - first);
    }

    void move_stripes(int64_t start, int64_t file_end) {
        const size_t ranks = communicator_.size();
        ByRank<FilePiece> asked(ranks);
        std::vector<MutableBytes> own_data(ranks);
        std::vector<std::array<uint64_t, 2>> own_sizes(ranks);
        for (size_t rank = 0; rank < ranks; rank++) {
            const int64_t end = start + static_cast<int64_t>(rank + 1) * stripe_size;
            own_data[rank] = take_until(std::min(end, file_end), asked[rank]);
            own_sizes[rank] = {asked[rank].size(), own_data[rank].size()};
        }
        std::vector<std::array<uint64_t, 2>> sizes(ranks);
        trade(communicator_, own_sizes, sizes);
        ByRank<FilePiece> wanted(ranks);
        ByRank<std::byte> data(ranks);
        for (size_t rank = 0; rank < ranks; rank++) {
            wanted[rank].resize(sizes[rank][0]);
            data[rank].resize(sizes[rank][1]);
        }
        trade(communicator_, asked, wanted);
        if (writes_) {
            trade(communicator_, own_data, data);
        }
        try {
            serve_stripe(start + communicator_.rank() * stripe_size, wanted, data);
        } catch (const Error&) { // The others still need this rank in the rounds to come.
            failure_ = failure_ ? failure_ : std::current_exception();
        }
        if (!writes_) {
            trade(communicator_, data, own_data);
        }
    }

    static std::vector<FilePiece> merged(const ByRank<FilePiece>& lists) {
        std::vector<FilePiece> all;
        for (const auto& list : lists) {
            const auto added = all.insert(all.end(), list.begin(), list.end());
            std::ranges::inplace_merge(all, added, {}, &FilePiece::offset);
        }
        std::vector<FilePiece> runs;
        for (const FilePiece piece : all) {
            if (runs.empty() || runs.back().end() < piece.offset) {
                runs.push_back(piece);
            }
            runs.back().size = std::max(runs.back().end(), piece.end()) - runs.back().offset;
        }
        return runs;
    }

    void serve_stripe(int64_t start, const ByRank<FilePiece>& wanted, ByRank<std::byte>& data) {
        const std::vector<FilePiece> runs = merged(wanted);
        if (runs.empty()) {
            return;
        }
        stripe_.resize(std::max<size_t>(stripe_.size(), runs.back().end() - start));
        auto at = [&](FilePiece piece) { return stripe_.data() + (piece.offset - start); };
        if (const FilePiece span{runs[0].offset, runs.back().end() - runs[0].offset}; !writes_) {
            file_.read({&span, 1}, at(span));
        }
        for (size_t rank = 0; rank < wanted.size(); rank++) {
            for (std::byte* packed = data[rank].data(); const FilePiece piece : wanted[rank]) {
                writes_ ? sys::copy(at(piece), packed, piece.size)
                        : sys::copy(packed, at(piece), piece.size);
                packed += piece.size;
            }
        }
        if (writes_) {
            for (std::byte* packed = stripe_.data(); const FilePiece run : runs) {
                packed =
                    static_cast<std::byte*>(std::memmove(packed, at(run), run.size)) + run.size;
            }
            file_.write(runs, stripe_.data());
        }
    }

    Communicator& communicator_;
    const HostFile& file_;
    bool writes_;
    Pieces pieces_;   // The pieces that are still to move.
    int64_t cut_ = 0; // How much of the first has moved.
    MutableBytes data_;
    size_t moved_ = 0;
    std::vector<std::byte> stripe_;
    std::exception_ptr failure_;
};

} // namespace

std::optional<size_t> transfer_together(Communicator& communicator, const HostFile& file,
                                        bool writes, Pieces pieces, MutableBytes data) {
    if (!is_worth_it(communicator, pieces)) {
        return std::nullopt;
    }
    int64_t end = nothing_left;
    if (!writes) {
        coll::all_or_none(communicator, [&] { end = communicator.rank() == 0 ? file.size() : 0; });
        end = coll::value_of_rank(communicator, 0, end);
    }
    return Transfer(communicator, file, writes, pieces, data).run(end);
}

} // namespace barempi::mpi::io
