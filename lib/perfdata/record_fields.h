// Sizes and bits that the reading and the writing of records share.
#pragma once

#include <cstddef>
#include <cstdint>

namespace sonde::perfdata {

constexpr size_t kWord = sizeof(uint64_t);
constexpr size_t kBranchSize = 3 * kWord;      // from, to and flags
constexpr uint64_t kBranchCounters = 1 << 19;  // of branch_sample_type, since Linux 6.8

// In an MMAP2 record, a build id follows a byte with its size, and padding.
constexpr size_t kBytesAfterBuildIdSize = 3;
constexpr size_t kLongestBuildId = 20;

constexpr unsigned kLossKindShift = 8;
constexpr unsigned kLossKindMask = 7;

// In the version feature, where perf shows it too and has no unknown feature to complain of.
constexpr const char* kBeforeUnwinder = ", unwinder: ";

}  // namespace sonde::perfdata
