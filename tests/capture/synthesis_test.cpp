#include "sonde/capture/synthesis.h"

#include <unistd.h>

#include "test_support.h"

namespace sonde::capture {
namespace {

using Lines = std::vector<std::string>;

Lines describe_maps(std::string_view records) {
  Lines lines;
  perfdata::for_each_record(records, [&](perfdata::Record record) {
    const auto map = perfdata::decode_map(record);
    lines.push_back(
        fmt::format("{} {:x}+{:x}@{:x} {}", map->pid, map->start, map->length, map->file_offset, map->path));
  });
  return lines;
}

TEST(Synthesis, ReadsMaps) {
  const Synthesizer synthesizer(perfdata::SampleLayout(perf_event_attr{}), 1);
  constexpr std::string_view kMaps =
      "00400000-00401000 r--p 00000000 fe:00 12     /bin/a b\n"
      "00401000-00403000 r-xp 00001000 fe:00 12     /bin/a b (deleted)\n"
      "7f0000000000-7f0000001000 rwxp 00000000 00:00 0 \n"
      "not a map\n";
  EXPECT_EQ(describe_maps(synthesizer.maps(7, kMaps, false)),
            (Lines{"7 401000+2000@1000 /bin/a b (deleted)", "7 7f0000000000+1000@0 //anon"}));
  EXPECT_EQ(describe_maps(synthesizer.maps(7, kMaps, true)).size(), 3);
}

TEST(Synthesis, AnchorsAKernelWithoutTextAtStext) {
  const testing::TempDir folder;
  const std::string kallsyms = folder.write("kallsyms", "ffff800008010000 T _stext\nffff800008010008 t next\n");
  const std::string records = Synthesizer(perfdata::SampleLayout(perf_event_attr{}), 1).kernel(kallsyms);
  EXPECT_TRUE(describe_maps(records).at(0).ends_with("@ffff800008010000 [kernel.kallsyms]_stext"));
}

TEST(Synthesis, FindsThisProgramsOwnCode) {
  const Thread self{::getpid(), ::getpid()};
  const std::string records = Synthesizer(perfdata::SampleLayout(perf_event_attr{}), 1).process({&self, 1});
  EXPECT_EQ(perfdata::decode_comm({records.data()})->name, "capture_test");
  const auto code = reinterpret_cast<uint64_t>(&describe_maps);
  Lines holders;
  perfdata::for_each_record(records, [&](perfdata::Record record) {
    if (record.type() != PERF_RECORD_MMAP2) return;
    const perfdata::MapRecord map = *perfdata::decode_map(record);
    if (code - map.start < map.length) holders.emplace_back(base_name(map.path));
  });
  EXPECT_EQ(holders, Lines{"capture_test"});
}

}  // namespace
}  // namespace sonde::capture
