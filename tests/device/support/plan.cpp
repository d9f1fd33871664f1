#include "device/support/plan.hpp"

#include <algorithm>
#include <cstring>

namespace gshmem::test {
namespace {

constexpr std::array kind_names{"broadcast",        "collect",       "collectv", "alltoall",
                                "strided alltoall", "alltoallv",     "reduce",   "reduce_scatter",
                                "inclusive_scan",   "exclusive_scan"};

bool exchanges(Kind kind) { return kind >= Kind::alltoall && kind <= Kind::alltoallv; }
bool scatters(Kind kind) { return exchanges(kind) || kind == Kind::reduce_scatter; }
bool gathers(Kind kind) { return kind >= Kind::collect && kind <= Kind::alltoallv; }

size_t random_count(const Signature& signature, Size size, Random& random) {
  const size_t element = size_of(signature.type);
  const size_t limit = detail::packet_slot_bytes(here->n_pes) / element;
  // With few PEs, even a single block of an exchange is larger than the stage.
  const bool shares = here->n_pes > 2 && (scatters(signature.kind) || gathers(signature.kind));
  switch (size) {
    case Size::empty: return 0;
    case Size::tiny: return 1 + random.below(17);
    case Size::packets: return 1 + random.below(limit);
    case Size::most_packets: return limit;
    case Size::least_beyond_packets: return limit + 1;
    case Size::medium: return limit + random.below(2 * limit);
    default:
      return detail::stage_size / element / (shares ? here->n_pes : 1) + random.below(999) + 1;
  }
}

Area random_area(Random& random, Size size) {
  if (size == Size::many_chunks || random.one_in(3)) return Area::local;
  return random.one_in(5) ? Area::pinned : Area::gpu;
}

// The size of a block in a call whose sizes vary.
size_t block_count(uint64_t key, size_t most, int from, int to = 0) {
  return hash(key, from, to) % (most + 1);
}

void complement(Image& image, const Slice& slice) {
  unsigned char* bytes = image.at(slice.area, slice.begin);
  for (size_t i = 0; i < slice.bytes; ++i) bytes[i] = ~bytes[i];
}

}  // namespace

std::vector<Case> random_cases(size_t calls, size_t count, uint64_t seed) {
  constexpr std::array sizes{Size::empty,   Size::tiny,         Size::tiny,
                             Size::packets, Size::most_packets, Size::least_beyond_packets,
                             Size::medium,  Size::medium};
  Random random{seed, count};
  std::vector<Case> cases(count);
  size_t turn = random.below(calls);
  for (Case& one : cases) one = {turn++ % calls, random.pick(sizes)};
  for (size_t i = 1; i < count; ++i) std::swap(cases[i], cases[random.below(i + 1)]);
  return cases;
}

Plan::Plan(gshmem_team_t team, const std::vector<Signature>& signatures,
           const std::vector<Case>& cases, uint64_t seed, Runner runner)
    : team_(team), me_(gshmem_team_my_pe(team)), n_(gshmem_team_n_pes(team)), runner_(runner) {
  Random random{seed};
  for (const Case& wanted : cases) add(signatures[wanted.call], wanted, random);
  arena_.allocate(runner == Runner::stream);

  const auto words = [&](const Slice& slice) {
    return Words{reinterpret_cast<uint64_t*>(arena_.at(slice.area, slice.begin)), slice.bytes / 8};
  };
  for (size_t i = 0; i < steps_.size(); ++i) {
    const Entry& entry = entries_[i];
    Step& step = steps_[i];
    step.dest = entry.count != 0 ? arena_.buffer(entry.dest) : nullptr;
    step.source = entry.count != 0 ? arena_.buffer(entry.source) : nullptr;
    step.table = reinterpret_cast<size_t*>(arena_.buffer(entry.table));
    step.masked[0] = words(entry.dest);
    step.masked[1] = words(entry.source);
  }
  uploaded_.emplace(steps_);
}

// What it draws and reserves depends on the size of the job, never on that of the team.
void Plan::add(const Signature& signature, const Case& wanted, Random& random) {
  const Kind kind = signature.kind;
  const size_t element = size_of(signature.type);
  Entry entry{signature, random.next(), random_count(signature, wanted.size, random), {}, {}, {}};
  Step step{wanted.call, nullptr, nullptr, entry.count, static_cast<int>(random.below(n_))};
  if (static_cast<int>(random.below(size_t{4} * n_)) == me_) step.delay = 300;
  if (kind == Kind::alltoall_strided) {
    step.dest_stride += random.below(3);
    step.source_stride += random.below(3);
  }
  if (kind == Kind::collectv) {
    step.count = block_count(entry.key, entry.count, me_);
    for (int pe = 0; pe < n_; ++pe) step.capacity += block_count(entry.key, entry.count, pe);
  }

  const bool in_place = !scatters(kind) && kind != Kind::collectv && random.one_in(4);
  const std::string name = "step " + std::to_string(steps_.size()) + " (" +
                           kind_names[static_cast<size_t>(kind)] + (in_place ? " in place" : "") +
                           " of " + std::to_string(entry.count) + " of type " +
                           std::to_string(signature.type) + ")";
  // Every PE reserves the same. If the members differ, each takes one of two slices.
  const bool members_differ = wanted.size != Size::many_chunks && random.one_in(3);
  const auto reserve_bytes = [&](const std::string& what, size_t bytes, size_t alignment) {
    const auto one = [&] {
      const Area area = random_area(random, wanted.size);
      const size_t skew = random.below(16) + (area == Area::local ? here->me : 0);
      const size_t misalignment = random.one_in(2) ? 0 : skew * alignment % 16;
      return arena_.reserve(area, misalignment, bytes, "the " + what + " of " + name);
    };
    const Slice usual = one();
    const Slice other = members_differ ? one() : usual;
    return hash(entry.key, here->me) % 2 == 0 ? usual : other;
  };
  const auto reserve = [&](const std::string& side, bool per_pe, size_t stride) {
    const size_t block = (entry.count + (kind == Kind::alltoallv ? 1 : 0)) * element * stride;
    return reserve_bytes(side, block * (per_pe ? here->n_pes : 1), 1);
  };
  entry.dest = reserve("destination", gathers(kind), step.dest_stride);
  if (in_place) {
    const size_t own_place = kind == Kind::collect ? me_ * entry.count * element : 0;
    entry.source = {entry.dest.area, entry.dest.begin, 0, entry.dest.buffer + own_place};
  } else {
    entry.source = reserve("source", scatters(kind), step.source_stride);
  }
  entry.table = reserve_bytes("table", 4 * sizeof(size_t) * here->n_pes, sizeof(size_t));
  entries_.push_back(entry);
  steps_.push_back(step);
}

Reference Plan::reference(const Entry& entry) const {
  const bool flat = detail::bit_cast<detail::Handle>(device_context(team_)).flat != 0;
  return {entry.signature, hash(entry.key, round_), flat};
}

void Plan::prepare() {
  ++round_;
  Image image = arena_.noise(here->me);
  for (size_t i = 0; i < steps_.size(); ++i) write_inputs(entries_[i], steps_[i], image);
  expected_ = image;
  for (size_t i = 0; i < steps_.size(); ++i) write_results(entries_[i], steps_[i], expected_);
  for (Image* masked : {&image, &expected_}) {
    if (runner_ != Runner::kernel) break;
    for (const Entry& entry : entries_) {
      complement(*masked, entry.dest);
      complement(*masked, entry.source);
    }
  }
  arena_.upload(image);
}

void Plan::write_inputs(const Entry& entry, const Step& step, Image& image) const {
  const Kind kind = entry.signature.kind;
  const Reference serial = reference(entry);
  unsigned char* source = image.buffer(entry.source);
  const size_t pitch = entry.count + (kind == Kind::alltoallv ? 1 : 0);
  const size_t count = scatters(kind) ? n_ * pitch * step.source_stride : step.count;
  serial.inputs(source, me_, 0, count);
  if (kind != Kind::alltoallv) return;

  std::vector<size_t> table(size_t{4} * n_);
  for (int pe = 0; pe < n_; ++pe) {
    table[pe] = block_count(entry.key, entry.count, pe, me_);
    table[n_ + pe] = (n_ - 1 - pe) * pitch;
    table[2 * n_ + pe] = block_count(entry.key, entry.count, me_, pe);
    table[3 * n_ + pe] = pe * pitch + me_ % 2;
  }
  std::memcpy(image.buffer(entry.table), table.data(), table.size() * sizeof(size_t));
}

void Plan::write_results(const Entry& entry, const Step& step, Image& image) const {
  const Reference serial = reference(entry);
  const size_t count = entry.count;
  const auto dest = [&](size_t i) {
    return image.buffer(entry.dest) + i * size_of(entry.signature.type);
  };
  switch (entry.signature.kind) {
    case Kind::broadcast: return serial.inputs(dest(0), step.root, 0, count);
    case Kind::collect:
      for (int pe = 0; pe < n_; ++pe) serial.inputs(dest(pe * count), pe, 0, count);
      return;
    case Kind::collectv: {
      size_t total = 0;
      for (int pe = 0; pe < n_; ++pe) {
        serial.inputs(dest(total), pe, 0, block_count(entry.key, count, pe));
        total += block_count(entry.key, count, pe);
      }
      std::memcpy(image.buffer(entry.table), &total, sizeof total);
      return;
    }
    case Kind::alltoall:
      for (int pe = 0; pe < n_; ++pe) serial.inputs(dest(pe * count), pe, me_ * count, count);
      return;
    case Kind::alltoall_strided:
      for (size_t i = 0; i < n_ * count; ++i) {
        serial.inputs(dest(i * step.dest_stride), static_cast<int>(i / count),
                      (me_ * count + i % count) * step.source_stride, 1);
      }
      return;
    case Kind::alltoallv:
      for (int pe = 0; pe < n_; ++pe) {
        serial.inputs(dest((n_ - 1 - pe) * (count + 1)), pe, me_ * (count + 1) + pe % 2,
                      block_count(entry.key, count, pe, me_));
      }
      return;
    case Kind::reduce: return serial.results(dest(0), n_, 0, count);
    case Kind::reduce_scatter: return serial.results(dest(0), n_, me_ * count, count);
    case Kind::inclusive_scan: return serial.results(dest(0), me_ + 1, 0, count);
    case Kind::exclusive_scan: return serial.results(dest(0), me_, 0, count);
  }
}

// The calls that only move data must have bytes as their type.
void Plan::enqueue(gshmem_stream_t stream) const {
  for (size_t i = 0; i < steps_.size(); ++i) {
    const Step& s = steps_[i];
    const Signature& signature = entries_[i].signature;
    const size_t element = size_of(signature.type);
    const auto reduction = [&](auto* call) {
      return call(team_, s.dest, s.source, s.count, signature.type,
                  static_cast<gshmem_reduce_op_t>(signature.op), stream);
    };
    const auto enqueue_step = [&] {
      switch (signature.kind) {
        case Kind::broadcast:
          return gshmem_broadcast_on_stream(team_, s.dest, s.source, s.count, s.root, stream);
        case Kind::collect:
          return gshmem_collect_on_stream(team_, s.dest, s.source, s.count, stream);
        case Kind::collectv:
          return gshmem_collectv_on_stream(team_, s.dest, s.capacity, s.source, s.count, s.table,
                                           stream);
        case Kind::alltoall:
          return gshmem_alltoall_on_stream(team_, s.dest, s.source, s.count, stream);
        case Kind::alltoall_strided:
          return gshmem_alltoall_strided_on_stream(team_, s.dest, s.dest_stride * element, s.source,
                                                   s.source_stride * element, element, s.count,
                                                   stream);
        case Kind::alltoallv:
          return gshmem_alltoallv_on_stream(team_, s.dest, s.table, s.table + n_, s.source,
                                            s.table + 2 * n_, s.table + 3 * n_, stream);
        case Kind::reduce: return reduction(gshmem_reduce_on_stream);
        case Kind::reduce_scatter: return reduction(gshmem_reduce_scatter_on_stream);
        case Kind::inclusive_scan: return reduction(gshmem_inclusive_scan_on_stream);
        default: return reduction(gshmem_exclusive_scan_on_stream);
      }
    };
    assert_ok(enqueue_step());
  }
}

}  // namespace gshmem::test
