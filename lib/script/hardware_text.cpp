#include "hardware_text.h"

#include <bit>

#include "sonde/base/text.h"

namespace sonde::script {
namespace {

// The names, by bit, of the bits that are set. An empty name is passed over.
std::string set_bits_as_words(uint64_t bits, std::initializer_list<std::string_view> names) {
  std::vector<std::string> words;
  for (const std::string_view name : names) {
    if ((bits & 1) && !name.empty()) words.emplace_back(name);
    bits >>= 1;
  }
  return words.empty() ? "N/A" : join(words, " or ");
}

std::string_view outcome(uint64_t bits, uint64_t hit, uint64_t miss) {
  if (bits & hit) return " hit";
  return bits & miss ? " miss" : "";
}

// Newer kernels give the level as a number, and older ones as a bit.
std::string memory_level(const perf_mem_data_src& source) {
  constexpr std::string_view kByNumber[] = {
      "",    "L1",        "L2",      "L3",  "L4",   "L2 MHB", "Memory-side Cache", "", "Uncached", "CXL",
      "I/O", "Any cache", "LFB/MAB", "RAM", "PMEM", ""};
  std::string level(kByNumber[source.mem_lvl_num]);
  if (!level.empty() && source.mem_remote) level.insert(0, "Remote ");
  if (level.empty())
    level = set_bits_as_words(
        source.mem_lvl, {"", "", "", "L1", "LFB/MAB", "L2", "L3", "Local RAM", "Remote RAM (1 hop)",
                         "Remote RAM (2 hops)", "Remote Cache (1 hop)", "Remote Cache (2 hops)", "I/O", "Uncached"});
  return level == "N/A" ? level : level.append(outcome(source.mem_lvl, PERF_MEM_LVL_HIT, PERF_MEM_LVL_MISS));
}

}  // namespace

std::string describe_data_source(uint64_t source) {
  constexpr unsigned kSnoopBits = 5;
  const auto parts = std::bit_cast<perf_mem_data_src>(source);
  const uint64_t snoop = parts.mem_snoop | uint64_t{parts.mem_snoopx} << kSnoopBits;
  const std::string lock = parts.mem_lock & PERF_MEM_LOCK_LOCKED ? "Yes" : "No";
  return fmt::format("|OP {}|LVL {}|SNP {}|TLB {}{}|LCK {}|BLK  {}",
                     set_bits_as_words(parts.mem_op, {"", "LOAD", "STORE", "PFETCH", "EXEC"}), memory_level(parts),
                     set_bits_as_words(snoop, {"", "None", "Hit", "Miss", "HitM", "Fwd", "Peer"}),
                     set_bits_as_words(parts.mem_dtlb, {"", "", "", "L1", "L2", "Walker", "Fault"}),
                     outcome(parts.mem_dtlb, PERF_MEM_TLB_HIT, PERF_MEM_TLB_MISS),
                     parts.mem_lock & PERF_MEM_LOCK_NA ? "N/A" : lock,
                     set_bits_as_words(parts.mem_blk, {"", "Data", "Addr"}));
}

std::string describe_page_size(uint64_t bytes) {
  constexpr uint64_t kStep = 1024;
  if (bytes == 0) return "N/A";
  const char* unit = "BKMG";
  for (; bytes >= kStep && unit[1]; bytes /= kStep) ++unit;
  return fmt::format("{}{}", bytes, *unit);
}

std::string describe_branch_flags(const perf_branch_entry& branch) {
  const char unless_missed = branch.predicted ? 'P' : '-';
  return fmt::format("{}/{}/{}/{}/", branch.mispred ? 'M' : unless_missed, branch.in_tx ? 'X' : '-',
                     branch.abort ? 'A' : '-', static_cast<unsigned>(branch.cycles));
}

std::vector<NamedRegister> name_registers(uint64_t mask, perfdata::Words values,
                                          const std::vector<std::string>& names) {
  std::vector<NamedRegister> named;
  for (; mask != 0 && named.size() < values.size(); mask &= mask - 1) {
    const size_t bit = std::countr_zero(mask);
    named.push_back({bit < names.size() ? std::string_view(names[bit]) : "unknown", values[named.size()]});
  }
  return named;
}

}  // namespace sonde::script
