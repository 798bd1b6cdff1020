#include "sonde/symbols/map_identifier.h"

#include <sys/mman.h>
#include <unistd.h>

#include <chrono>
#include <thread>

#include "fake_files.h"
#include "sonde/base/progress.h"
#include "sonde/symbols/build_id_cache.h"

namespace sonde::symbols {
namespace {

using namespace sonde::testing;

struct Identifier : ::testing::Test {
  static perfdata::Metadata one_event() {
    perf_event_attr attr{};
    attr.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    attr.sample_id_all = true;
    return {.events = {{attr}}};
  }
  // The records' clock has an origin of its own.
  static uint64_t record_clock() { return monotonic_nanos() + 123'456'789'000; }
  // File times move in ticks of up to 10 ms.
  static void let_file_time_pass() { std::this_thread::sleep_for(std::chrono::milliseconds(30)); }

  std::string encode(perfdata::MapRecord map, uint64_t time = 0) const {
    map.protection = PROT_READ | PROT_EXEC;
    std::string record;
    perfdata::append_map(record, events.layout(0), map, {.time = time});
    return record;
  }
  std::string sample_now() const {
    std::string record;
    events.layout(0).append_sample(record, {.time = record_clock()});
    return record;
  }
  std::string identified(const std::string& records) { return std::string(identifier.identify(records, events)); }
  // What a later reader makes of the first record.
  std::shared_ptr<Object> object_of(const std::string& records, SearchOptions options = {}) const {
    return ObjectStore(metadata, std::move(options))
        .object_for(perfdata::decode_map({records.data()}).value())
        ->shared_from_this();
  }

  TempDir folder;
  const std::string app = folder.write("app", elf_with({"did_run"}));
  perfdata::Metadata metadata = one_event();
  perfdata::EventTable events{metadata.events};
  MapIdentifier identifier;
};

TEST_F(Identifier, WritesInTheBuildIdAndChangesNothingElse) {
  const std::string id = id_of('a');
  folder.write("app", elf_with({"main"}, id));
  const std::string before = sample_now(), after = sample_now();
  const uint64_t time = record_clock();
  EXPECT_EQ(identified(before + encode(map_by_inode(app), time) + after),
            before + encode(map_of(app, id), time) + after);
}

TEST_F(Identifier, CopiesNothingWhereAllIsKnown) {
  const std::string records = encode(map_of(app, id_of('a'))) + encode(map_of("//anon")) + sample_now();
  EXPECT_EQ(identifier.identify(records, events).data(), records.data());
}

TEST_F(Identifier, LeavesAloneWhatIsNotAProgramOrIsOutOfReach) {
  const std::string text = folder.write("text", "words");
  const std::string records = encode(map_by_inode(text)) + encode(map_by_inode(app));
  std::filesystem::remove(app);
  EXPECT_EQ(identified(records), records);
}

TEST_F(Identifier, AFileOverwrittenInPlaceIsAnotherObject) {
  const std::string first = identified(encode(map_by_inode(app)));
  EXPECT_EQ(name_at(*object_of(first)), "did_run");
  const auto modified_at = std::filesystem::last_write_time(app);
  let_file_time_pass();
  folder.write("app", elf_with({"ran_later"}));
  std::filesystem::last_write_time(app, modified_at);
  const std::string second = identified(encode(map_by_inode(app)));

  ObjectStore store(metadata, {});
  EXPECT_EQ(name_at(*store.object_for(perfdata::decode_map({first.data()}).value())), "");
  EXPECT_EQ(name_at(*store.object_for(perfdata::decode_map({second.data()}).value())), "ran_later");
  EXPECT_EQ(name_at(*object_of(first, {.symfs = "/"})), "ran_later");  // as the hint says
}

TEST_F(Identifier, NoticesAFileOverwrittenBeforeItsRecordIsSeen) {
  const std::string record = encode(map_by_inode(app), record_clock());
  // The records' clock is known only as well as the freshest record shows it.
  for (int round = 0; round < 10; ++round) identified(sample_now());
  let_file_time_pass();
  folder.write("app", elf_with({"never_ran"}));
  EXPECT_EQ(name_at(*object_of(identified(record))), "");
}

TEST_F(Identifier, TrustsAFileWrittenJustBeforeItWasMapped) {
  const std::string record = encode(map_by_inode(app), record_clock());
  let_file_time_pass();
  EXPECT_EQ(name_at(*object_of(identified(record + sample_now()))), "did_run");
}

TEST_F(Identifier, NoticesAFileReplacedBeforeItsRecordIsSeen) {
  const std::string record = encode(map_by_inode(app));
  std::filesystem::rename(folder.write("next", elf_with({"never_ran"}, id_of('n'))), app);
  metadata.build_ids.push_back({app, id_of('n')});
  EXPECT_EQ(name_at(*object_of(identified(record))), "");
}

TEST_F(Identifier, AReplacedFileKeepsItsBuildIdUnlessThatCouldMeanOtherNames) {
  const std::string id = id_of('a');
  folder.write("app", elf_with({"old_version"}, id));
  const Mapping mapped = must(Mapping::of_file(app));
  perfdata::MapRecord map = map_by_inode(app);
  map.pid = ::getpid();
  map.start = reinterpret_cast<uint64_t>(mapped.data());
  map.length = ::getpagesize();
  if (!open_regular_file(paths_through_process(map.pid, app, map.start, map.start + map.length).at(1)))
    GTEST_SKIP() << "following /proc/PID/map_files needs root";

  std::filesystem::rename(folder.write("next", elf_with({"old_version"}, id)), app);
  EXPECT_EQ(object_of(identified(encode(map)))->build_id(), id);
  std::filesystem::rename(folder.write("next", elf_with({"new_version"}, id)), app);
  EXPECT_EQ(name_at(*object_of(identified(encode(map)))), "old_version");
}

TEST_F(Identifier, ABundleHoldsEachBuildUnderItsOwnKey) {
  const std::string first = identified(encode(map_by_inode(app)));
  let_file_time_pass();
  folder.write("app", elf_with({"ran_later"}));
  const std::string second = identified(encode(map_by_inode(app)));

  const auto bundled = object_of(second);
  const SourceFile file = bundled->source_files().at(0);
  folder.write("bundle/cache/" + build_id_link(file.build_id) + '/' + file.role, file.content);
  const SearchOptions bundle{
      .symfs = folder.path() + "/bundle/root", .cache = folder.path() + "/bundle/cache", .this_machine = false};
  EXPECT_EQ(name_at(*object_of(second, bundle)), "ran_later");
  EXPECT_EQ(name_at(*object_of(first, bundle)), "");
}

}  // namespace
}  // namespace sonde::symbols
