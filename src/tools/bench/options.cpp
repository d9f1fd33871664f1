// The command line of the benchmark programs.
#include <getopt.h>

#include <array>
#include <cstdlib>
#include <sstream>
#include <stdexcept>

#include "suite.hpp"
#include "support/settings_syntax.hpp"

namespace gshmem::bench {
namespace {

constexpr size_t word_bytes = 8;

size_t parse_bytes(const std::string& text) {
  const size_t bytes = impl::parse_size(text).value_or(0);
  if (bytes == 0 || bytes % word_bytes != 0) {
    throw std::invalid_argument("--sizes: \"" + text + "\" is not a positive multiple of 8 bytes");
  }
  return bytes;
}

std::vector<size_t> parse_sizes(const std::string& list) {
  std::vector<size_t> sizes;
  std::istringstream items(list);
  for (std::string item; std::getline(items, item, ',');) {
    const size_t colon = item.find(':');
    const size_t first = parse_bytes(item.substr(0, colon));
    const size_t last = colon == std::string::npos ? first : parse_bytes(item.substr(colon + 1));
    if (last < first) throw std::invalid_argument("--sizes: the range " + item + " is empty");
    sizes.push_back(first);
    while (sizes.back() <= last / 2) sizes.push_back(2 * sizes.back());
  }
  if (sizes.empty()) throw std::invalid_argument("--sizes: the list is empty");
  return sizes;
}

double parse_seconds(const char* text) {
  constexpr double hour = 3600;
  char* end = nullptr;
  const double seconds = std::strtod(text, &end);
  if (*end == '\0' && seconds > 0 && seconds <= hour) return seconds;
  throw std::invalid_argument(std::string("--seconds: \"") + text +
                              "\" is not a number above 0 and up to 3600");
}

std::string parse_device(const char* text) {
  std::string runtime = text != nullptr ? text : "";
  if (runtime.empty() || runtime == "cuda" || runtime == "hip") return runtime;
  throw std::invalid_argument("--device: \"" + runtime + "\" is neither cuda nor hip");
}

}  // namespace

Options parse_options(int argc, char** argv) {
  static constexpr std::array<option, 7> names{{{"sizes", required_argument, nullptr, 's'},
                                                {"seconds", required_argument, nullptr, 't'},
                                                {"csv", no_argument, nullptr, 'c'},
                                                {"list", no_argument, nullptr, 'l'},
                                                {"device", optional_argument, nullptr, 'd'},
                                                {"help", no_argument, nullptr, 'h'},
                                                {}}};
  Options options;
  optind = 0;
  for (int found = 0; (found = getopt_long(argc, argv, "-:h", names.data(), nullptr)) != -1;) {
    switch (found) {
      case 1: options.patterns.emplace_back(optarg); break;
      case 's': options.sizes = parse_sizes(optarg); break;
      case 't': options.seconds = parse_seconds(optarg); break;
      case 'c': options.csv = true; break;
      case 'l': options.list = true; break;
      case 'd': options.device = parse_device(optarg); break;
      case 'h': options.help = true; break;
      case ':': throw std::invalid_argument(std::string(argv[optind - 1]) + " needs a value");
      default: throw std::invalid_argument(std::string("unknown option ") + argv[optind - 1]);
    }
  }
  options.patterns.insert(options.patterns.end(), argv + optind, argv + argc);
  return options;
}

std::string usage(const std::string& program) {
  return "Usage: LAUNCHER -n PES " + program + R"( [OPTION...] [CASE...]
Time the cases whose names match the shell patterns CASE (default: all), and check their data.

  --list               name and describe the cases instead of running them
  --sizes LIST         bytes, as in 8,4K,1M; a range such as 8:16M doubles at each step
  --seconds S          the time to spend on each row (default 0.1)
  --csv                print comma-separated values instead of a table
  --device[=cuda|hip]  run the kernel and stream cases instead of the host's
  -h, --help           print this text
)";
}

}  // namespace gshmem::bench
