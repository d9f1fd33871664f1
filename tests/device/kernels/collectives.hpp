// Kernels that run a list of collectives back to back.
#pragma once

#include "device/support/backend.hpp"

namespace gshmem::test {

enum class Kind {
  broadcast,
  collect,
  collectv,
  alltoall,
  alltoall_strided,
  alltoallv,
  reduce,
  reduce_scatter,
  inclusive_scan,
  exclusive_scan
};

struct Signature {
  Kind kind;
  gshmem_type_t type;
  Op op;
};

struct Words {
  uint64_t* data;
  size_t count;
};

struct Step {
  size_t call;  // which of the kernel's Calls
  void* dest;
  const void* source;
  size_t count;
  int root = 0;
  size_t capacity = 0;
  size_t dest_stride = 1;
  size_t source_stride = 1;
  size_t* table = nullptr;  // the four arrays of an alltoallv, or the total of a collectv
  unsigned delay = 0;       // microseconds
  // The buffers hold their complement except during the call, so that a PE that touches them too
  // early or too late spoils the result.
  Words masked[2] = {};
};

struct Script {
  DeviceContext ctx;
  const Step* steps;
  size_t count;
  bool succeeds = true;
};

template <Kind kind, class T, Op op = Op::sum>
struct Call {
  static constexpr Signature signature{kind, type_of<T>, op};

  template <class Group>
  GSHMEM_DEVICE_OUTLINED static bool make(DeviceContext ctx, Group group, const Step& step) {
    T* dest = static_cast<T*>(step.dest);
    const T* source = static_cast<const T*>(step.source);
    if constexpr (kind == Kind::broadcast) {
      return ctx.broadcast(group, dest, source, step.count, step.root);
    } else if constexpr (kind == Kind::collect) {
      return ctx.collect(group, dest, source, step.count);
    } else if constexpr (kind == Kind::collectv) {
      size_t total = 0;
      const bool ok = ctx.collectv(group, dest, step.capacity, source, step.count, &total);
      if (group.rank() == group.size() - 1) *step.table = total;
      return ok;
    } else if constexpr (kind == Kind::alltoall) {
      return ctx.alltoall(group, dest, source, step.count);
    } else if constexpr (kind == Kind::alltoall_strided) {
      return ctx.alltoall_strided(group, dest, step.dest_stride, source, step.source_stride,
                                  step.count);
    } else if constexpr (kind == Kind::alltoallv) {
      const auto array = [&](int i) { return step.table + i * ctx.n_pes(); };
      return ctx.alltoallv(group, dest, array(0), array(1), source, array(2), array(3));
    } else if constexpr (kind == Kind::reduce) {
      return ctx.reduce<op>(group, dest, source, step.count);
    } else if constexpr (kind == Kind::reduce_scatter) {
      return ctx.reduce_scatter<op>(group, dest, source, step.count);
    } else if constexpr (kind == Kind::inclusive_scan) {
      return ctx.inclusive_scan<op>(group, dest, source, step.count);
    } else {
      return ctx.exclusive_scan<op>(group, dest, source, step.count);
    }
  }
};

// Each group runs its own script.
template <class... Calls>
struct Collectives : CompiledOnce {
  Script scripts[2];

  static std::vector<Signature> signatures() { return {Calls::signature...}; }

  template <class Group>
  GSHMEM_DEVICE void operator()(Group group, const Seat& seat) const {
    const Script script = seat.index == 0 ? scripts[0] : scripts[1];
    for (const Step* step = script.steps; step < script.steps + script.count; ++step) {
      if (step->delay != 0 && group.rank() == group.size() - 1) linger(step->delay);
      complement(group, *step);
      size_t call = 0;
      const bool ok = ((call++ == step->call && Calls::make(script.ctx, group, *step)) || ...);
      EXPECT(ok == script.succeeds);
      complement(group, *step);
    }
  }

  template <class Group>
  GSHMEM_DEVICE static void complement(Group group, const Step& step) {
    for (const Words words : step.masked) {
      for (size_t i = group.rank(); i < words.count; i += group.size()) {
        words.data[i] = ~words.data[i];
      }
    }
  }
};

// Each Call costs a GPU compiler seconds, so there are few, in two files.
using Moves = Collectives<Call<Kind::broadcast, uint8_t>, Call<Kind::collect, uint8_t>,
                          Call<Kind::collectv, uint8_t>, Call<Kind::alltoall, uint8_t>,
                          Call<Kind::alltoall_strided, uint32_t>, Call<Kind::alltoallv, uint8_t>>;
using Reductions =
    Collectives<Call<Kind::reduce, float>, Call<Kind::reduce, Half>,
                Call<Kind::reduce_scatter, BFloat16>, Call<Kind::inclusive_scan, double, Op::max>,
                Call<Kind::exclusive_scan, int8_t, Op::min>>;

// Only for host threads. The moves make the two families follow each other in one kernel.
using MoreTypes = Collectives<
    Call<Kind::broadcast, uint8_t>, Call<Kind::alltoall, uint8_t>, Call<Kind::collectv, uint16_t>,
    Call<Kind::alltoallv, uint16_t>, Call<Kind::reduce, std::complex<double>, Op::prod>,
    Call<Kind::reduce, uint16_t, Op::bit_and>, Call<Kind::reduce_scatter, uint64_t, Op::bit_xor>,
    Call<Kind::inclusive_scan, int, Op::prod>, Call<Kind::exclusive_scan, float, Op::max>,
    Call<Kind::exclusive_scan, double>, Call<Kind::reduce, Located<float>, Op::minloc>,
    Call<Kind::exclusive_scan, Located<double>, Op::maxloc>>;

// Checks the conversions of the 16-bit types, which differ by vendor, on every finite value.
struct Rounding : CompiledOnce {
  template <class Group>
  GSHMEM_DEVICE void operator()(Group group, const Seat& seat) const {
    check<Half>(group, seat, 0x7c00);
    check<BFloat16>(group, seat, 0x7f80);
    EXPECT(detail::widen(Half{1}) == 0x1p-24F && detail::widen(Half{0x7bff}) == 65504);
    EXPECT(detail::narrow(65519, Half{}).bits == 0x7bff);
    EXPECT(detail::narrow(65520, Half{}).bits == 0x7c00);
    EXPECT(detail::narrow(-1e30F, Half{}).bits == 0xfc00);
  }

  template <class T, class Group>
  GSHMEM_DEVICE static void check(Group group, const Seat& seat, unsigned infinity) {
    const auto widen = [](unsigned bits) { return detail::widen(T{static_cast<uint16_t>(bits)}); };
    const auto narrow = [](uint32_t float_bits) -> unsigned {
      return detail::narrow(detail::bit_cast<float>(float_bits), T{}).bits;
    };
    const auto bits_of = [](float value) { return detail::bit_cast<uint32_t>(value); };
    for (unsigned low = group.rank(); low + 1 < infinity; low += group.size()) {
      const uint32_t middle = bits_of(widen(low) + (widen(low + 1) - widen(low)) / 2);
      EXPECT(narrow(bits_of(widen(low | 0x8000))) == (low | 0x8000));
      EXPECT(narrow(middle - 1) == low && narrow(middle + 1) == low + 1);
      EXPECT(narrow(middle) == low + low % 2);
    }
    EXPECT(narrow(bits_of(widen(infinity))) == infinity);
    EXPECT((narrow(bits_of(widen(infinity + 1))) & 0x7fff) > infinity);
  }
};

}  // namespace gshmem::test
