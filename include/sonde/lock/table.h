// Waits for locks, added up by caller, lock or thread, with the stacks of those who waited and those who released.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sonde/base/bounded_table.h"
#include "sonde/base/output.h"
#include "sonde/replay/frames.h"

namespace sonde::lock {

enum class View { kCaller, kLock, kWaiter, kReleaser };
enum class Figure { kCount, kTotal, kMost, kLeast, kMean };

// By perf's names, such as wait_total.
Result<Figure> parse_figure(std::string_view name);

struct Waits {
  void add(const Waits& more);
  uint64_t figure(Figure which) const;

  uint64_t count = 0, total = 0, least = UINT64_MAX, most = 0;  // in nanoseconds
};

using Functions = std::vector<replay::FunctionId>;  // leaf first

struct Releaser {
  auto operator<=>(const Releaser&) const = default;

  std::string comm;
  bool is_traced = false;  // else only the kernel's frames are known
  Functions stack;
};

struct Row {
  uint64_t weight() const { return waits.total; }
  void absorb(const Row& other) { waits.add(other.waits); }

  std::string_view type;  // of the lock, as in "rwsem:R" or "futex:mutex"
  std::string name;       // of the caller, the lock or the thread
  uint64_t address = 0;   // of the lock
  int32_t id = 0;         // the thread; or the process of a futex that it does not share
  Waits waits;
  std::map<Functions, Waits> waiters;
  std::map<Releaser, Waits> releasers;
};

class Table {
 public:
  explicit Table(size_t most_rows) : rows_(most_rows) {}

  // A new row has no waits. Where it would be one too many, the lesser half first goes into others().
  Row& row(const std::string& key) { return rows_.row(key); }

  std::vector<const Row*> sorted(Figure by) const;
  const Waits& others() const { return rows_.others().waits; }

 private:
  BoundedTable<std::string, Row> rows_;
};

struct TableStyle {
  View view = View::kCaller;
  Figure order = Figure::kTotal;
  std::vector<Figure> columns = {Figure::kCount, Figure::kTotal, Figure::kMost, Figure::kMean};
  size_t most_rows = SIZE_MAX, most_frames = SIZE_MAX;
  bool has_heading = true, has_stacks = false;
  std::string separator;  // for perf's -x
};

void print_table(const Table& table, const replay::Frames& frames, const TableStyle& style, Output& out);
void write_table_json(const Table& table, const replay::Frames& frames, const TableStyle& style, uint64_t lost,
                      Output& out);

}  // namespace sonde::lock
