#include "sonde/timeline/converter.h"

#include "sonde/base/text.h"
#include "sonde/timeline/import.h"
#include "test_support.h"

namespace sonde::timeline {
namespace {

using testing::contains;
using testing::must;

Status write_event_times(Trace& trace, std::string_view /*title*/, Output& out) {
  trace.for_each([&](const Event& event) { out.print("{} ", event.time); });
  return {};
}

bool goes_to_recording_reader(std::string_view bytes) {
  return is_for_recording_reader({.bytes = bytes, .kind = input_kind(bytes)});
}

struct Conversion : ::testing::Test {
  Conversion() { console.quiet = true; }

  Result<std::string> convert(const std::vector<std::string>& texts) {
    Converter converter(options, must(ReplacedFile::open(output)));
    for (const std::string& text : texts)
      SONDE_TRY(
          converter.add_trace(must(open_input(folder.write(std::to_string(std::hash<std::string>()(text)), text)))));
    SONDE_TRY(converter.finish("title", console));
    return read_file(output);
  }

  testing::TempDir folder;
  std::string output = folder.write("out", "an earlier result");
  ConverterOptions options{.write = write_event_times};
  Console console{"test"};
};

TEST_F(Conversion, MergesByTime) {
  EXPECT_EQ(must(convert({"a-1 [000] 1: x: y\na-1 [000] 5: x: y", "b-2 [001] 3: x: y"})), "1 3 5 ");
}

TEST_F(Conversion, AThreadKeepsTheEventsThatLeadToIt) {
  options.filter.tids = {2};
  EXPECT_EQ(must(convert({R"(
    a-1 [000] 1: x: y
    a-1 [000] 2: sched_waking: comm=b pid=2 prio=120 target_cpu=000
    a-1 [000] 3: sched_switch: a:1 [120] S ==> b:2 [120]
    b-2 [000] 4: x: y
    c-3 [001] 5: sched_switch: c:3 [120] S ==> a:1 [120])"})),
            "2 3 4 ");
}

TEST_F(Conversion, ABadInputLeavesTheEarlierResult) {
  EXPECT_TRUE(contains(testing::failure(convert({"a-1 [000] 1: x: y", "prose"})), "holds no trace events"));
  EXPECT_EQ(must(read_file(output)), "an earlier result");
}

TEST_F(Conversion, APageGivesItsTextBack) {
  for (const std::string marker : {"plain", "</script><!-- packed"}) {
    options.write = write_html;
    const std::string page = must(convert({"a-1 [000] 1.5: tracing_mark_write: " + marker}));
    EXPECT_EQ(contains(page, "packed-trace-data"), marker != "plain");
    Trace trace;
    must(import_trace(page, "page", trace));
    ASSERT_EQ(trace.events.size(), 1U);
    EXPECT_EQ(trace.events[0].payload, marker);
  }
}

TEST(Import, ReadsUtf16) {
  const std::u16string_view text = u"\ufeffé€\U0001F600-1 [000] 1: x: y";
  const std::string_view bytes(reinterpret_cast<const char*>(text.data()), text.size() * 2);
  EXPECT_TRUE(looks_like_trace(bytes));
  EXPECT_FALSE(goes_to_recording_reader(bytes));
  Trace trace;
  must(import_trace(bytes, "test", trace));
  EXPECT_EQ(trace.task(1).name, "é€\U0001F600");
}

TEST(Import, LeavesOtherBinariesToTheRecordingReader) {
  for (const char* head : {"PERFILE2", "\x1f\x8b\x08", "\177ELF"}) EXPECT_TRUE(goes_to_recording_reader(head)) << head;
  for (const char* head : {"", "main;f 1", "\x17\x08\x44tracing"}) EXPECT_FALSE(goes_to_recording_reader(head)) << head;
}

}  // namespace
}  // namespace sonde::timeline
