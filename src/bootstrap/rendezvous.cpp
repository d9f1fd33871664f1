// The PEs arrive at one unique id, and start from that. A launch's variables are no secret, so they
// suffice only on one host, where the kernel vouches for a caller's user.
#include "bootstrap/rendezvous.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <bit>
#include <thread>

#include "bootstrap/hub.hpp"
#include "bootstrap/providers.hpp"
#include "bootstrap/unique_id.hpp"
#include "support/bytes.hpp"

namespace gshmem::impl {
namespace {

constexpr const char* rendezvous_name = "rendezvous";

// Tells the launch from all others, of any user.
std::string full_name(const Launch& launch) { return concat(launch.name, ' ', geteuid()); }

// Without the secret, nobody can tell where PE 0 will listen. No socket sees the secret itself.
UniqueId derive_id(const Launch& launch, const Key::Secret& secret) {
  const auto derive = [&](const char* purpose) {
    const std::string text = concat(purpose, ' ', full_name(launch));
    return hmac(secret, std::as_bytes(std::span(text)));
  };
  struct Names {
    Key::Tag tag;
    decltype(UniqueId::ports) ports;
    uint64_t unused;
  };
  const auto names = std::bit_cast<Names>(derive("names"));
  UniqueId id{{names.tag, derive("key")}, names.ports, {}};
  for (uint16_t& port : id.ports) port = candidate_port(port);
  return id;
}

// `find` gives the id once it is to be had. It is asked again, since the answer may be stale.
Bootstrap join(const Launch& launch, const Settings& settings, const std::string& where,
               const std::function<std::optional<UniqueId>()>& find) {
  constexpr milliseconds time_for_one_id{2000};
  constexpr milliseconds longest_pause{500};
  const Deadline deadline = after(settings.init_timeout);
  for (milliseconds pause{1}; Clock::now() < deadline; pause = std::min(2 * pause, longest_pause)) {
    const std::optional<UniqueId> id = find();
    if (!id) {
      std::this_thread::sleep_for(pause);
    } else if (Descriptor socket = reach_root(*id, std::min(deadline, after(time_for_one_id)))) {
      return join_hub(rendezvous_name, "PE 0", std::move(socket),
                      Hello::mine(launch.rank, launch.size, settings.init_timeout));
    }
  }
  fail_late("PE 0 was not found " + where, settings.init_timeout);
}

Bootstrap host(const Launch& launch, const Settings& settings, const UniqueId& id) {
  return open_root(rendezvous_name, id, Hello::mine(0, launch.size, settings.init_timeout));
}

Bootstrap meet_on_this_host(const Launch& launch, const Settings& settings) {
  const UniqueId id = derive_id(launch, {});
  if (launch.rank == 0) return host(launch, settings, id);
  return join(launch, settings, "on this host, in this network namespace",
              [&] { return std::optional(id); });
}

Bootstrap meet_at_first_host(const Launch& launch, const Settings& settings) {
  Key::Secret secret{};
  if (!from_hex(environment(run_secret_variable), secret)) {
    fail(GSHMEM_ERR_BOOTSTRAP, run_secret_variable, " must be ", 2 * secret.size(),
         " hexadecimal digits, as from openssl rand -hex ", secret.size());
  }
  UniqueId id = derive_id(launch, secret);
  if (launch.rank == 0) {
    id.addresses = host_addresses();
    return host(launch, settings, id);
  }
  std::string where = concat("at ", launch.first_host, " (ports");
  for (const uint16_t port : id.ports) where += concat(' ', port);
  where += concat(") with the same ", run_secret_variable, " and no address translation");
  return join(launch, settings, where, [&] {
    id.addresses = resolve(launch.first_host);
    return id;
  });
}

// Holds an id, for its user's eyes only, while PE 0 waits for the others.
class IdFile {
 public:
  IdFile(std::string path, const gshmem_unique_id_t& id) : path_(std::move(path)) {
    std::string draft = path_ + ".XXXXXX";
    Descriptor file(mkostemp(draft.data(), O_CLOEXEC));
    const bool is_written = file && write(file.get(), &id, sizeof id) == sizeof id &&
                            fsync(file.get()) == 0 && rename(draft.c_str(), path_.c_str()) == 0;
    if (is_written) return;
    const std::string cause = std::generic_category().message(errno);
    if (file) unlink(draft.c_str());
    fail(GSHMEM_ERR_BOOTSTRAP, "cannot write ", path_, ": ", cause,
         "; set GSHMEM_RENDEZVOUS_DIR to a folder that all nodes share");
  }
  IdFile(const IdFile&) = delete;
  IdFile& operator=(const IdFile&) = delete;
  ~IdFile() { unlink(path_.c_str()); }

  static std::optional<UniqueId> read(const std::string& folder, const std::string& path) {
    // NFS remembers that a file was missing until its folder is opened.
    if (DIR* listing = opendir(folder.c_str())) closedir(listing);
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    struct stat status{};
    gshmem_unique_id_t bytes{};
    std::optional<UniqueId> id;
    if (file && fstat(file.get(), &status) == 0 && status.st_uid == geteuid() &&
        ::read(file.get(), &bytes, sizeof bytes) == sizeof bytes) {
      attempt([&] { id = UniqueId::decode(bytes); });
    }
    return id;
  }

 private:
  std::string path_;
};

Bootstrap meet_through_file(const Launch& launch, const Settings& settings) {
  const std::string folder =
      settings.rendezvous_dir.empty() ? std::string(environment("HOME")) : settings.rendezvous_dir;
  if (folder.empty()) {
    fail(GSHMEM_ERR_BOOTSTRAP, "HOME is not set; set GSHMEM_RENDEZVOUS_DIR to a folder that all ",
         "nodes share");
  }
  const std::string name = full_name(launch);
  const std::string path = concat(folder, "/.gshmem-", checksum(std::as_bytes(std::span(name))));
  if (launch.rank == 0) {
    const gshmem_unique_id_t id = make_unique_id();
    const IdFile file(path, id);
    return host(launch, settings, UniqueId::decode(id));
  }
  const std::string where =
      concat("through ", path, " (if the nodes do not share that folder, set GSHMEM_RENDEZVOUS_DIR",
             launch.first_host.empty() ? "" : concat(" or ", run_secret_variable), ')');
  return join(launch, settings, where, [&] { return IdFile::read(folder, path); });
}

}  // namespace

Bootstrap open_rendezvous(const Launch& launch, const Settings& settings) {
  if (launch.is_on_one_host) return meet_on_this_host(launch, settings);
  if (!launch.first_host.empty() && !environment(run_secret_variable).empty()) {
    return meet_at_first_host(launch, settings);
  }
  return meet_through_file(launch, settings);
}

}  // namespace gshmem::impl
