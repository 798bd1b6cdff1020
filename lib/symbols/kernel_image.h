// The kallsyms of the recorded kernel, which it and all its modules share. Any thread may read it.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "sonde/base/thread.h"
#include "sonde/symbols/object_store.h"
#include "sonde/symbols/symbol_index.h"

namespace sonde::symbols {

class KernelImage {
 public:
  // What the recording says of its kernel.
  struct Recorded {
    // Where a symbol such as _text was. Boots move it.
    std::string anchor_symbol;
    uint64_t anchor_address = 0;
    std::string build_id;
    bool like_this_machine = false;
    bool release_unknown = false;
    std::string embedded_kallsyms;
  };
  struct Kallsyms {
    Mapping mapping;
    std::string owned;
    std::string_view text;  // in one of those two, or in the recording's own copy
    std::unique_ptr<SymbolIndex> symbols = std::make_unique<SymbolIndex>();  // the kernel's own
    Error problem;
    uint64_t shift = 0;
    bool may_be_stale = false;  // an earlier copy of the running kernel's
    bool guessed = false;       // the running kernel's, with nothing to say that it is the recorded one
  };

  explicit KernelImage(std::shared_ptr<const SearchOptions> options) : options_(std::move(options)) {}

  // Counts only if it comes before any other call.
  void describe(Recorded recorded);
  // Starts reading on another thread. For the store's thread only.
  void prefetch();

  const Kallsyms& kallsyms() const;
  // The text that is best for modules, and one module's part of it.
  std::string_view text_with_modules() const;
  std::string_view lines_of_module(std::string_view name) const;
  // Added to a sampled address, gives the address in `index`. 0 where it lacks the anchor.
  uint64_t shift_into(const SymbolIndex& index) const;
  const std::string& build_id() const { return recorded().build_id; }

 private:
  const Recorded& recorded() const;
  void find_text(Kallsyms& found) const;
  std::unique_ptr<Kallsyms> load() const;

  std::shared_ptr<const SearchOptions> options_;
  Lazy<Recorded> recorded_;
  Lazy<std::unique_ptr<Kallsyms>> kallsyms_;
  Lazy<std::string> current_text_;
  Lazy<std::map<std::string_view, std::string_view>> modules_;
  std::jthread prefetch_;  // last, so that it ends before the rest is destroyed
};

}  // namespace sonde::symbols
