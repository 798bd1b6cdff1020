// A process's memory that a test or a fuzzer lays out, and the names that a runtime gives to what is in it.
#pragma once

#include <string>
#include <vector>

#include "../../lib/runtimes/memory.h"
#include "sonde/runtimes/edits.h"

namespace sonde::testing {

class MadeMemory : public runtimes::Memory {
 public:
  static constexpr uint64_t kStart = 0x10000, kSize = 0x8000;

  bool read(uint64_t address, void* to, size_t size) const override {
    if (is_gone || address - kStart > kSize || size > kSize - (address - kStart)) return false;
    bytes_.copy(static_cast<char*>(to), size, address - kStart);
    return true;
  }

  uint64_t take(size_t size, size_t alignment = 8) {
    const uint64_t start = align_up(next_, alignment);
    next_ = start + size;
    return start;
  }
  void put_bytes(uint64_t address, std::string_view bytes) { bytes_.replace(address - kStart, bytes.size(), bytes); }
  template <typename T = uint64_t>
  void put(uint64_t address, std::type_identity_t<T> value) {
    put_bytes(address, bytes_of(value));
  }
  uint64_t add(std::string_view bytes) {
    const uint64_t address = take(bytes.size() + 1);
    put_bytes(address, bytes);
    return address;
  }

  // Each change is two bytes of an offset, one of a length, and that many bytes.
  void damage(ByteReader changes) {
    while (!changes.at_end()) {
      const uint64_t address = kStart + changes.u16() % (next_ - kStart);
      put_bytes(address, changes.bytes(changes.u8()));
    }
  }

  bool is_gone = false;

 private:
  std::string bytes_ = std::string(kSize, '\0');
  uint64_t next_ = kStart + 8;
};

// Each edit as "POSITION+FUNCTION FILE:LINE" where it inserts, and with "=" where it replaces.
class EditTexts {
 public:
  std::vector<std::string> of(runtimes::Edits& edits, runtimes::FunctionTable& functions) {
    const perfdata::SampleLayout layout({});
    perfdata::for_each_record(functions.take_records(layout, 0), [&](perfdata::Record record) {
      const perfdata::RuntimeFunction function = perfdata::decode_runtime_function(record).value();
      names_.push_back(fmt::format("{} {}", function.name, function.file));
    });
    std::vector<std::string> texts;
    for (const perfdata::StackEdit& edit : edits.finish()) {
      if (edit.action == perfdata::StackEdit::Action::kMark) continue;
      const char sign = edit.action == perfdata::StackEdit::Action::kInsert ? '+' : '=';
      texts.push_back(fmt::format("{}{}{}:{}", edit.position, sign, names_.at(edit.function), edit.line));
    }
    edits.clear();
    return texts;
  }

 private:
  std::vector<std::string> names_;
};

}  // namespace sonde::testing
