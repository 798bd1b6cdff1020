#include "sonde/perfetto/trace_store.h"

#include <numeric>
#include <thread>

#include "test_support.h"
#include "wire.h"

namespace sonde::perfetto {
namespace {

// The first letter of each chunk that reaches the file, out of five that are 400 bytes each.
std::string kept_chunks(const Config& config) {
  std::string letters;
  TraceStore store(config, [&](std::string_view chunk) {
    letters += chunk[0];
    return Status();
  });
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

TEST(TraceStore, EndsWithEachBuffersStatistics) {
  std::string last;
  TraceStore store({.buffers = {{1000, false}, {500, true}}}, [&](std::string_view chunk) {
    last = chunk;
    return Status();
  });
  for (int round = 0; round < 3; ++round)
    for (const size_t buffer : {0, 1}) store.add(buffer, std::string(400, 'x'));
  EXPECT_TRUE(store.has_overwritten(0));
  EXPECT_FALSE(store.has_overwritten(1));
  testing::must(store.finish(""));
  EXPECT_EQ(wire::show(last, {1, 35, 1}), "12=1000 1=1200 13=400 2=3 3=1 18=0 | 12=500 1=400 13=0 2=1 3=0 18=2");
}

TEST(TraceStore, ClosesAtTheFirstFailedWrite) {
  int writes = 0;
  TraceStore store({.buffers = {{}}}, [&](std::string_view) -> Status {
    ++writes;
    return fail("the disk is full");
  });
  store.write_now("a");
  EXPECT_TRUE(store.is_closed());
  store.add(0, "b");
  EXPECT_EQ(store.finish("c").error().message, "the disk is full");
  EXPECT_EQ(writes, 1);
}

TEST(TraceStore, KeepsEachThreadsChunksWholeAndInOrder) {
  constexpr int kChunks = 500;
  std::map<char, std::vector<int>> seen;
  TraceStore store({.buffers = {{100}, {100}}, .write_into_file = true}, [&](std::string_view chunk) {
    if (chunk[0] != '!') seen[chunk[0]].push_back(std::stoi(std::string(chunk.substr(1))));
    return Status();
  });
  {
    std::vector<std::jthread> sources;
    for (const char name : {'a', 'b', 'c', 'd'})
      sources.emplace_back([name, sink = store.sink(name % 2)] {
        for (int number = 0; number < kChunks; ++number) sink(name + std::to_string(number));
      });
    for (int round = 0; round < kChunks && !store.is_closed(); ++round) store.drain();
  }
  testing::must(store.finish("!"));
  std::vector<int> expected(kChunks);
  std::iota(expected.begin(), expected.end(), 0);
  for (const char name : {'a', 'b', 'c', 'd'}) EXPECT_EQ(seen[name], expected);
  EXPECT_TRUE(store.losses().empty());
}

}  // namespace
}  // namespace sonde::perfetto
