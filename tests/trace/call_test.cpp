#include "sonde/trace/call.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "sonde/base/bytes.h"
#include "sonde/trace/trace.h"
#include "test_support.h"

namespace sonde::trace {
namespace {

using testing::contains;
using testing::must;

struct MadeCall {
  MadeCall(uint16_t id, std::array<int64_t, kCallValues> values) {
    record.id = id;
    record.number = id;
    std::ranges::copy(values, record.values);
  }

  MadeCall& with(uint8_t value, DetailKind kind, std::string_view bytes) {
    append_bytes(details, DetailHeader{static_cast<uint16_t>(bytes.size()), value, static_cast<uint8_t>(kind)});
    details += bytes;
    record.detail_bytes = details.size();
    return *this;
  }

  std::string raw() const { return std::string(bytes_of(record)) + details; }

  // Without the padding before the result.
  std::string text() const {
    const std::string bytes = raw();
    std::string line;
    append_call(*Call::decode(bytes), CallTable(), line);
    const size_t equals = line.rfind(" = ");
    return std::string(trim(std::string_view(line).substr(0, equals))) + line.substr(equals);
  }

  CallRecord record{};
  std::string details;
};

TEST(CallTable, KnowsTheTypeOfEveryParameter) {
  const CallTable table;
  for (uint32_t id = 0; id < kCallIds; ++id) {
    EXPECT_LE(table[id].parameters.size(), kCallResult) << table.name(id);
    for (const Parameter& parameter : table[id].parameters)
      EXPECT_EQ(parameter.style == Parameter::Style::kNamed, parameter.names != nullptr) << table.name(id);
  }
  EXPECT_EQ(table.name(SYS_openat), "openat");
  EXPECT_EQ(table.name(452), "fchmodat2");
  EXPECT_EQ(table.name(500), "syscall_500");
}

TEST(CallTable, SelectsByNamesGlobsAndExceptions) {
  const CallTable table;
  const auto chooses = [&](const std::vector<std::string>& names, long id) -> bool {
    return must(table.select(names))[id];
  };
  EXPECT_TRUE(chooses({}, SYS_read));
  EXPECT_TRUE(chooses({"open*"}, SYS_openat));
  EXPECT_FALSE(chooses({"open*"}, SYS_read));
  EXPECT_FALSE(chooses({"!read", "write"}, SYS_write));
  EXPECT_TRUE(chooses({"!read", "write"}, SYS_close));
  EXPECT_FALSE(chooses({"read*", "!readv"}, SYS_readv));
  EXPECT_TRUE(contains(table.select({{"wirte"}}).error().hint, "'write'"));
}

TEST(Selection, TellsCallsFromEvents) {
  TraceOptions options;
  options.add_selection("read, uprobe:/usr/bin/a:f(int, char) x=%di,close,cpu/event=1,umask=2/,{a:b,c:d},page-faults,");
  EXPECT_EQ(options.calls, (std::vector<std::string>{"read", "close"}));
  std::vector<std::string> events;
  events.reserve(options.recorder.events.requests.size());
  for (const auto& request : options.recorder.events.requests) events.push_back(request.text);
  EXPECT_EQ(events, (std::vector<std::string>{"uprobe:/usr/bin/a:f(int, char) x=%di", "cpu/event=1,umask=2/",
                                              "{a:b,c:d}", "page-faults"}));
}

TEST(Call, NamesFlagsAndKeepsThoseThatItCannot) {
  constexpr int64_t kUnknownFlag = 0x40000000;
  EXPECT_EQ(MadeCall(SYS_openat, {AT_FDCWD, 1, O_WRONLY | O_CREAT | O_SYNC | kUnknownFlag, 0644, 0, 0, -EACCES})
                .with(1, kDetailString, "a\"b")
                .text(),
            R"(openat(dfd: CWD, filename: "a\"b", flags: WRONLY|CREAT|SYNC|0x40000000, mode: 0644) = -1 EACCES )"
            "(Permission denied)");
  EXPECT_EQ(MadeCall(SYS_mmap, {0, 4096, PROT_READ, MAP_SHARED, 0, 0, 0x1000}).text(),
            "mmap(len: 4096, prot: READ, flags: SHARED, fd: 0) = 0x1000");
}

TEST(Call, LeavesOutWhatTheCallDoesNotRead) {
  EXPECT_EQ(MadeCall(SYS_futex, {16, FUTEX_WAKE_PRIVATE, 1, 7, 8, 9}).text(),
            "futex(uaddr: 0x10, op: WAKE|PRIVATE_FLAG, val: 1) = 0");
  EXPECT_EQ(MadeCall(SYS_futex, {16, FUTEX_WAIT_BITSET, 1, 7, 8, 9}).text(),
            "futex(uaddr: 0x10, op: WAIT_BITSET, val: 1, utime: 0x7, val3: 0x9) = 0");
  EXPECT_EQ(MadeCall(SYS_fcntl, {3, F_GETFL, 7}).text(), "fcntl(fd: 3, cmd: GETFL) = 0");
  EXPECT_EQ(MadeCall(SYS_fcntl, {3, F_SETFL, 7}).text(), "fcntl(fd: 3, cmd: SETFL, arg: 0x7) = 0");
  EXPECT_EQ(MadeCall(SYS_openat, {3, 1, O_DIRECTORY, 0644}).text(),
            "openat(dfd: 3, filename: 0x1, flags: RDONLY|DIRECTORY) = 0");
  EXPECT_EQ(MadeCall(SYS_mremap, {16, 1, 2, MREMAP_MAYMOVE, 7, 0, 32}).text(),
            "mremap(addr: 0x10, old_len: 1, new_len: 2, flags: MAYMOVE) = 0x20");
}

TEST(Call, IgnoresTheUpperHalfOfAnInt) {
  constexpr int64_t kLeftOver = int64_t{0x1234} << 32;
  EXPECT_EQ(MadeCall(SYS_kill, {kLeftOver | UINT32_MAX, kLeftOver | SIGTERM}).text(), "kill(pid: -1, sig: TERM) = 0");
  EXPECT_EQ(MadeCall(SYS_lseek, {3, kLeftOver, SEEK_SET, 0, 0, 0, kLeftOver}).with(0, kDetailFile, "/a\n").text(),
            fmt::format(R"(lseek(fd: 3</a\n>, offset: {0}, whence: SET) = {0})", kLeftOver));
}

TEST(Call, MarksAStringThatWasCutAndACallThatASignalEnded) {
  constexpr int64_t kRestart = -512;
  const std::string path = std::string(kLongestDetail - 1, 'x') + '\0';
  EXPECT_TRUE(MadeCall(SYS_chdir, {1, 0, 0, 0, 0, 0, kRestart})
                  .with(0, kDetailString, path)
                  .text()
                  .ends_with("x\"...) = -1 ERESTARTSYS (Interrupted by a signal)"));
}

TEST(Call, RefusesARecordThatIsCutShort) {
  const std::string raw = MadeCall(SYS_close, {3}).with(0, kDetailFile, "/a").raw();
  EXPECT_TRUE(Call::decode(raw));
  for (size_t size = 0; size < raw.size(); ++size) EXPECT_FALSE(Call::decode(std::string_view(raw).substr(0, size)));
}

}  // namespace
}  // namespace sonde::trace
