// What the rows of a histogram can be told apart by.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "sonde/profile/profile.h"

namespace sonde::profile {

// As in perf, kPid tells threads apart. kTgid is the process.
enum class SortKey { kComm, kPid, kTid, kTgid, kObject, kSymbol, kCpu, kSourceLine, kSourceFile, kTrace };

std::vector<SortKey> default_sort_keys();
Result<std::vector<SortKey>> parse_sort_keys(std::string_view text);
std::string_view sort_key_name(SortKey key);     // "dso"
std::string_view sort_key_heading(SortKey key);  // "Shared Object"
// Turns on what the profile must keep for these keys.
void keep_for_keys(std::span<const SortKey> keys, ProfileOptions& options);

}  // namespace sonde::profile
