#include "sonde/perfetto/trace_store.h"

#include "test_support.h"

namespace sonde::perfetto {
namespace {

// The first letter of each chunk that reaches the file, out of five that are 400 bytes each.
std::string kept_chunks(const Config& config) {
  std::string letters;
  TraceStore store(config, [&](std::string_view chunk) { return letters += chunk[0], Status(); });
  for (const char letter : std::string_view("abcde")) store.add(0, std::string(400, letter));
  testing::must(store.finish("!"));
  return letters + std::to_string(store.losses().size());
}

TEST(TraceStore, FollowsTheFillPolicy) {
  EXPECT_EQ(kept_chunks({.buffers = {{1000, false}}}), "de!1");
  EXPECT_EQ(kept_chunks({.buffers = {{1000, true}}}), "ab!1");
  EXPECT_EQ(kept_chunks({.buffers = {{1000, true}}, .write_into_file = true}), "abcde!0");
  EXPECT_EQ(kept_chunks({.buffers = {{1000, true}}, .write_into_file = true, .max_file_size = 1400}), "abc!1");
}

}  // namespace
}  // namespace sonde::perfetto
