#include "words.hpp"

#include <cstring>
#include <vector>

#include "windows.hpp"

namespace gshmem::impl::fortran {
namespace {

// Values for some words: one for all, or one for each. An integer may have any kind, so that a
// plain 1 can be added to an int64.
class Operands {
 public:
  Operands(Array values, Array words) : values_(values), bytes_(words.element_bytes()) {
    if (!values) return;
    if (values.rank() > 0) values.require_shape_of(words);
    if (values.has_type_of(words)) return;
    if (words.category() != Category::integer) values.require_type_of(words);
    converts_ = true;
    // Fails before the first word is touched.
    for (size_t position = 0; position < values.size(); ++position) at(position);
  }

  // Valid until the next call.
  const void* at(size_t position) {
    if (!values_) return nullptr;
    if (!converts_) return values_.at(position);
    store_integer(&converted_, bytes_, values_.integer(position), values_.name());
    return &converted_;
  }

 private:
  Array values_;
  size_t bytes_;
  bool converts_ = false;
  int64_t converted_ = 0;
};

gshmem_type_t atom_type(Array atom, Array old) {
  if (old) {
    old.require_type_of(atom);
    old.require_shape_of(atom);
  }
  return library_type(atom);
}

void require_flag(Array flag) {
  flag.require_scalar();
  flag.require(Category::logical);
}

// A condition as the library takes it: all words from the lowest to the highest, of which those
// outside the section or the mask are skipped.
class Watch {
 public:
  explicit Watch(const Condition& condition) : condition_(condition) {
    const Array& words = condition.words;
    words.require(Category::integer);
    if (condition.mask) condition.mask.require_shape_of(words);
    Operands operands(condition.value, words);
    find_span();
    const size_t bytes = words.element_bytes();
    const bool one_value = condition.value.rank() == 0;
    values_.resize(bytes * (one_value ? 1 : span_));
    if (one_value) std::memcpy(values_.data(), operands.at(0), bytes);
    skip_.assign(span_, 1);
    indices_.resize(span_);
    for (size_t position = 0; position < words.size(); ++position) {
      const size_t slot = (words.at(position) - lowest_) / bytes;
      indices_[slot] = static_cast<int>(position + 1);
      skip_[slot] = condition.mask && !condition.mask.logical(position);
      if (!one_value) std::memcpy(&values_[slot * bytes], operands.at(position), bytes);
    }
  }

  template <class Call, class... Results>
  void ask(Call call, Results... results) const {
    check(call(condition_.ctx, library_type(condition_.words), own_address(condition_.ctx, lowest_),
               span_, skip_.data(), static_cast<gshmem_cmp_t>(condition_.cmp), values_.data(),
               values_.size() / condition_.words.element_bytes(), results...));
  }

  [[nodiscard]] size_t span() const { return span_; }
  [[nodiscard]] int index(size_t slot) const { return slot < span_ ? indices_[slot] : 0; }

 private:
  void find_span() {
    const Array& words = condition_.words;
    const auto bytes = static_cast<ptrdiff_t>(words.element_bytes());
    lowest_ = words.data();
    if (words.size() == 0) return;
    span_ = 1;
    for (int axis = 0; axis < words.rank(); ++axis) {
      if (words.stride(axis) % bytes != 0) refuse("words is not aligned");
      const ptrdiff_t reach = (words.extent(axis) - 1) * words.stride(axis);
      lowest_ += std::min<ptrdiff_t>(reach, 0);
      span_ += std::abs(reach) / bytes;
    }
  }

  const Condition& condition_;
  const char* lowest_ = nullptr;
  size_t span_ = 0;
  std::vector<char> values_;
  std::vector<int> skip_;
  std::vector<int> indices_;
};

// One word needs no lists, and so no allocation.
template <class Call, class... Results>
bool ask_of_one_word(Call call, const Condition& condition, Results... results) {
  const Array& word = condition.words;
  if (word.rank() > 0 || condition.mask) return false;
  word.require(Category::integer);
  Operands value(condition.value, word);
  check(call(condition.ctx, library_type(word), own_address(condition.ctx, word.data()),
             static_cast<gshmem_cmp_t>(condition.cmp), value.at(0), results...));
  return true;
}

}  // namespace

void atomic(decltype(&gshmem_atomic) call, gshmem_atomic_op_t op, gshmem_ctx_t ctx, Array atom,
            Array value, int pe, Array old) {
  const gshmem_type_t type = atom_type(atom, old);
  if (atom.category() == Category::logical) {
    if (op == GSHMEM_ATOMIC_ADD) refuse("logicals cannot be added");
    if (op >= GSHMEM_ATOMIC_MIN) refuse("logicals have no minimum or maximum");
  }
  Operands operands(value, atom);
  const OnPe words(ctx, atom, pe);
  for (size_t i = 0, size = atom.size(); i < size; ++i) {
    check(call(ctx, type, op, words->at(i), operands.at(i), old ? old.at(i) : nullptr, pe));
  }
}

void compare_swap(decltype(&gshmem_compare_swap) call, gshmem_ctx_t ctx, Array atom, Array expected,
                  Array desired, int pe, Array old) {
  const gshmem_type_t type = atom_type(atom, old);
  Operands from(expected, atom);
  Operands to(desired, atom);
  const OnPe words(ctx, atom, pe);
  for (size_t i = 0, size = atom.size(); i < size; ++i) {
    check(call(ctx, type, words->at(i), from.at(i), to.at(i), old ? old.at(i) : nullptr, pe));
  }
}

void try_lock(gshmem_ctx_t ctx, uint64_t& lock, Array taken) {
  require_flag(taken);
  int answer = 0;
  check(gshmem_try_lock(ctx, lock_address(ctx, lock), &answer));
  taken.set_logical(answer != 0);
}

void wait_all(const Condition& condition) {
  if (!ask_of_one_word(gshmem_wait, condition)) Watch(condition).ask(gshmem_wait_all);
}

void test_all(const Condition& condition, Array met) {
  require_flag(met);
  int answer = 0;
  if (!ask_of_one_word(gshmem_test, condition, &answer)) {
    Watch(condition).ask(gshmem_test_all, &answer);
  }
  met.set_logical(answer != 0);
}

void find_any(decltype(&gshmem_wait_any) call, const Condition& condition, int& index) {
  index = 0;
  const Watch watch(condition);
  size_t slot = GSHMEM_NO_INDEX;
  watch.ask(call, &slot);
  index = watch.index(slot);
}

void find_some(decltype(&gshmem_wait_some) call, const Condition& condition, Array indices,
               int& count) {
  count = 0;
  indices.require(Category::integer);
  if (indices.size() < condition.words.size()) {
    indices.require_size(condition.words.size(), "one for each word");
  }
  const Watch watch(condition);
  std::vector<size_t> found(watch.span() + 1);
  size_t n_found = 0;
  watch.ask(call, found.data(), &n_found);
  found.resize(n_found);
  for (size_t& slot : found) slot = watch.index(slot);
  std::sort(found.begin(), found.end());
  for (const size_t index : found) indices.set_integer(count++, static_cast<int64_t>(index));
}

}  // namespace gshmem::impl::fortran
