// Disjoint intervals, each with an object. One thread changes them while any look numbers up,
// without a lock: a reader that overlaps a change tries again.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <map>
#include <random>

namespace gshmem::impl {

template <class T>
class IntervalMap {
 public:
  struct Found {
    const T* object;  // null if no interval holds the number
    size_t offset;
  };

  [[nodiscard]] Found find(uintptr_t number) const {
    for (;;) {
      const unsigned version = version_;
      Found found{};
      // During a change the links may form a loop.
      for (const Node* node = root_; node != nullptr && version == version_;) {
        const uintptr_t start = node->start;
        if (number - start < node->length) {
          found = {node->object, number - start};
          break;
        }
        node = node->child(number);
      }
      if (version % 2 == 0 && version == version_) return found;
    }
  }

  // The rest is for the thread that makes the changes.

  [[nodiscard]] bool overlaps(uintptr_t start, size_t length) const {
    for (const Node* node = root_; node != nullptr && length != 0; node = node->child(start)) {
      if (node->start < start + length && start < node->start + node->length) return true;
    }
    return false;
  }

  void insert(uintptr_t start, size_t length, const T& object) {
    if (length == 0) return;
    if (unused_ == nullptr) (unused_ = &nodes_.emplace_back())->priority = random_();
    Node* const node = by_object_.emplace(&object, unused_)->second;
    unused_ = node->next_unused;
    ++version_;
    node->start = start;
    node->length = length;
    node->object = &object;
    Link* place = &root_;
    while (*place != nullptr && place->load()->priority > node->priority) {
      place = &place->load()->child(start);
    }
    // Split the subtree that was there between the node's two sides.
    Link* sides[] = {&node->children[0], &node->children[1]};
    for (Node* rest = place->exchange(node); rest != nullptr; rest = rest->child(start)) {
      Link*& side = sides[rest->start > start];
      *side = rest;
      side = &rest->child(start);
    }
    *sides[0] = *sides[1] = nullptr;
    ++version_;
  }

  // All of the object's intervals.
  void erase(const T& object) noexcept {
    ++version_;
    while (const auto entry = by_object_.extract(&object)) {
      Node* const node = entry.mapped();
      Link* place = &root_;
      while (*place != node) place = &place->load()->child(node->start);
      // Merge its two sides.
      Node* sides[] = {node->children[0], node->children[1]};
      while (sides[0] != nullptr && sides[1] != nullptr) {
        Node*& side = sides[sides[1]->priority > sides[0]->priority];
        *place = side;
        place = &side->child(node->start);
        side = *place;
      }
      *place = sides[sides[0] == nullptr];
      node->next_unused = unused_;
      unused_ = node;
    }
    ++version_;
  }

 private:
  // A treap: a search tree by start, and a heap by random priority, which keeps it shallow.
  struct Node;
  using Link = std::atomic<Node*>;
  struct Node {
    std::atomic<uintptr_t> start;
    std::atomic<size_t> length;
    std::atomic<const T*> object;
    mutable Link children[2];
    uint_fast32_t priority = 0;
    Node* next_unused = nullptr;

    [[nodiscard]] Link& child(uintptr_t towards) const { return children[towards > start]; }
  };

  std::atomic<unsigned> version_ = 0;  // odd during a change
  Link root_ = nullptr;
  std::deque<Node> nodes_;  // none is ever freed, since a reader may be in it
  Node* unused_ = nullptr;
  std::multimap<const T*, Node*> by_object_;
  std::minstd_rand random_;
};

}  // namespace gshmem::impl
