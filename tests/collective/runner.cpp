#include "runner.hpp"

#include <algorithm>
#include <bit>

namespace gshmem::test {
namespace {

constexpr size_t margin = 64;         // before and after a destination
constexpr size_t lists_bytes = 1024;  // an alltoallv's arrays, or a collectv's total
constexpr size_t longest_batch = 4;

size_t buffer_bytes(const Case& call) { return (call.room() + 3 * margin + 255) / 256 * 256; }
size_t slot_bytes(const Case& call) { return lists_bytes + 2 * buffer_bytes(call); }

// Whole elements of the widest type, for 16 members, may exceed the size that a case was asked for.
size_t arena_bytes(size_t largest) { return 2 * largest + longest_batch * 4 * lists_bytes; }

size_t misalignment(size_t element_bytes, Random& random) {
  const size_t any = random.below(margin);
  return random.pick(std::array<size_t, 4>{0, 0, any, any / element_bytes * element_bytes});
}

// Algorithms change their ways near powers of two.
size_t random_size(size_t largest, Random& random) {
  const size_t power = size_t{1} << random.below(std::bit_width(largest - 1));
  if (random.one_in(12)) return 0;
  return random.one_in(3) ? power - 1 + random.below(3) : 1 + random.below(power);
}

}  // namespace

struct Runner::Instance {
  const Case& call;
  Reference reference;
  std::string layout;
  unsigned char* dest = nullptr;
  unsigned char* source = nullptr;
  size_t* lists = nullptr;

  void fill() const {
    fill_bytes(dest - margin, untouched, reference.result.size() + 2 * margin);
    copy_bytes(source, reference.source.data(), reference.source.size());
    if (call.kind == Kind::collectv) fill_bytes(lists, untouched, sizeof(size_t));
    copy_bytes(lists, reference.lists.data(), reference.lists.size() * sizeof(size_t));
  }

  void expect(const char* what, const Bytes& found, const Bytes& wanted) const {
    if (found == wanted) return;
    const auto [wrong, right] = std::mismatch(found.begin(), found.end(), wanted.begin());
    fail_msg("%s, %s: byte %td of %zu of %s is 0x%02x, not 0x%02x", call.description().c_str(),
             layout.c_str(), wrong - found.begin(), found.size(), what, *wrong, *right);
  }

  // Ends by spoiling both buffers, which a peer that is late must no longer depend on.
  void check() const {
    const size_t bytes = reference.result.size();
    Bytes result = read_bytes(dest, bytes);
    if (call.type != nullptr) call.type->normalize(result);
    expect("the result", result, reference.result);
    expect("the margin before it", read_bytes(dest - margin, margin), Bytes(margin, untouched));
    expect("the margin after it", read_bytes(dest + bytes, margin), Bytes(margin, untouched));
    if (!call.in_place) {
      expect("the source", read_bytes(source, reference.source.size()), reference.source);
    }
    if (call.kind == Kind::collectv) assert_bytes(lists, &bytes, sizeof bytes);
    fill_bytes(source, 0, reference.source.size());
    fill_bytes(dest, 0, bytes);
  }
};

Runner::Runner(size_t largest, gshmem_stream_t stream)
    : largest_(largest), stream_(stream), places_(arena_bytes(largest)) {}

Runner::Instance Runner::lay_out(const Case& call, int me, size_t at, Buffers buffers) const {
  Random shared{call.seed, 1};
  Random own{call.seed, 2, static_cast<uint64_t>(me)};
  const bool members_differ = buffers == Buffers::any && shared.one_in(4);
  Random& random = members_differ ? own : shared;

  Instance instance{call, Reference(call, me), ""};
  const auto place = [&](const char* role, size_t offset) {
    const bool symmetric = buffers == Buffers::symmetric;
    std::vector<Place> choices = places_.matching(symmetric, on_stream());
    if (buffers == Buffers::ordinary) {
      std::erase_if(choices, [](const Place& choice) { return choice.symmetric; });
    }
    const Place chosen = random.pick(choices);
    const size_t shift = misalignment(call.element_bytes, chosen.symmetric ? random : own);
    instance.layout.append(role).append(chosen.name).append("+").append(std::to_string(shift));
    return chosen.start + at + lists_bytes + offset + margin + shift;
  };
  instance.dest = place("to ", 0);
  instance.source = call.in_place ? instance.dest + instance.reference.source_in_dest
                                  : place(" from ", buffer_bytes(call));
  const std::vector<Place> for_lists =
      places_.matching(on_stream() && buffers == Buffers::symmetric, on_stream());
  const Place lists = on_stream() ? random.pick(for_lists) : for_lists.front();
  instance.lists = reinterpret_cast<size_t*>(lists.start + at);
  return instance;
}

gshmem_status_t Runner::start(gshmem_team_t team, const Instance& instance) const {
  const Case& c = instance.call;
  // What is empty, or is not read, is passed as NULL.
  void* dest = instance.reference.result.empty() ? nullptr : instance.dest;
  const auto either = [&](auto from_host, auto enqueue, auto... arguments) {
    return on_stream() ? enqueue(team, dest, arguments..., stream_)
                       : from_host(team, dest, arguments...);
  };
#define CALL(name, ...) either(gshmem_##name, gshmem_##name##_on_stream, __VA_ARGS__)
  const bool is_unread =
      c.kind == Kind::broadcast && gshmem_team_my_pe(team) != c.root && c.seed % 2 == 0;
  const void* source = instance.reference.source.empty() || is_unread ? nullptr : instance.source;
  size_t* lists = instance.lists;
  switch (c.kind) {
    case Kind::broadcast: return CALL(broadcast, source, c.count, c.root);
    case Kind::collect: return CALL(collect, source, c.count);
    case Kind::collectv:
      return CALL(collectv, instance.reference.result.size(), source,
                  instance.reference.source.size(), lists);
    case Kind::alltoall: return CALL(alltoall, source, c.count);
    case Kind::alltoall_strided:
      return CALL(alltoall_strided, instance.reference.dest_stride, source,
                  instance.reference.source_stride, c.element_bytes, c.count);
    case Kind::alltoallv:
      return CALL(alltoallv, lists, lists + c.n_pes, source, lists + 2 * c.n_pes,
                  lists + 3 * c.n_pes);
    case Kind::reduce: return CALL(reduce, source, c.count, c.type->id, c.op);
    case Kind::reduce_scatter: return CALL(reduce_scatter, source, c.count, c.type->id, c.op);
    case Kind::inclusive_scan: return CALL(inclusive_scan, source, c.count, c.type->id, c.op);
    default: return CALL(exclusive_scan, source, c.count, c.type->id, c.op);
  }
}

void Runner::run(gshmem_team_t team, const std::vector<Case>& cases, Buffers buffers) const {
  const int me = gshmem_team_my_pe(team);
  Random random{cases.front().seed, 3};
  const auto sometimes_lag = [&] {
    if (random.below(8 * cases.front().n_pes) == static_cast<size_t>(me)) dawdle(500);
  };

  std::vector<Instance> instances;
  size_t at = 0;
  sometimes_lag();
  for (const Case& call : cases) {
    if (at + slot_bytes(call) > arena_bytes(largest_)) fail_msg("the cases need a larger runner");
    instances.push_back(lay_out(call, me, at, buffers));
    instances.back().fill();
    at += slot_bytes(call);
  }
  for (const Instance& instance : instances) {
    sometimes_lag();
    if (start(team, instance) == GSHMEM_OK) continue;
    fail_msg("%s, %s: %s", instance.call.description().c_str(), instance.layout.c_str(),
             gshmem_last_error());
  }
  if (on_stream()) assert_ok(gshmem_stream_synchronize(here->job, stream_));
  for (const Instance& instance : instances) instance.check();
}

void Runner::run_random_cases(gshmem_team_t team, int count, Random random) const {
  for (int done = 0; done < count;) {
    std::vector<Case> batch;
    for (size_t length = random.one_in(2) ? 1 : longest_batch; length > 0; --length, ++done) {
      batch.emplace_back(random.pick(all_kinds), gshmem_team_n_pes(team),
                         random_size(largest_ / longest_batch, random), on_stream(), random);
    }
    run(team, batch, random.one_in(3) ? Buffers::symmetric : Buffers::any);
  }
}

}  // namespace gshmem::test
