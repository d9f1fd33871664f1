// Packets between software NICs, in order, over Unix sockets that are named after their GIDs.
#pragma once

#include <array>
#include <functional>

#include "gda/soft_mlx5/bus.hpp"
#include "support/descriptor.hpp"

namespace gshmem::test::soft {

using Gid = std::array<uint8_t, 16>;

enum class Opcode : uint32_t { write, read, fetch_add, compare_swap, send, datagram, response };

struct Packet {
  static constexpr uint32_t most_bytes = 32 << 10;

  Opcode opcode;
  ibv_wc_status status = IBV_WC_SUCCESS;
  Gid from{};
  uint32_t source_qp = 0;
  uint32_t dest_qp = 0;
  uint32_t key = 0;  // of a send, its immediate data
  uint32_t total = 0;
  uint32_t offset = 0;  // of the bytes that follow, within the total
  uint32_t bytes = 0;
  uint64_t address = 0;
  uint64_t operand = 0;
  uint64_t compare = 0;

  [[nodiscard]] bool is_last() const { return offset + bytes == total; }
};

class Cable {
 public:
  // The network 0 delivers nothing.
  explicit Cable(uint8_t network);

  [[nodiscard]] const Gid& gid() const { return gid_; }
  [[nodiscard]] bool hears(const Gid& other) const { return gid_[7] != 0 && other[7] == gid_[7]; }
  [[nodiscard]] int descriptor() const { return socket_.get(); }
  [[nodiscard]] bool is_idle() const { return outboxes_.empty(); }

  // Returns the room for the packet's bytes.
  char* send(const Gid& to, Packet packet);
  // Returns the NICs that are gone.
  std::vector<Gid> flush();
  // Whether anything came.
  bool receive(const std::function<void(const Packet&, const char* data)>& take);

 private:
  Gid gid_{0xfd};
  impl::Descriptor socket_;
  std::map<Gid, std::deque<Bytes>> outboxes_;
  Bytes inbox_;
};

}  // namespace gshmem::test::soft
