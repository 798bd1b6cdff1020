// What loading any of our BPF programs takes.
#pragma once

#include <memory>
#include <string_view>

#include "sonde/base/result.h"

struct bpf_object;
struct bpf_link;
struct ring_buffer;

namespace sonde::bpf {

constexpr const char* kBtfPath = "/sys/kernel/btf/vmlinux";

// Fails, saying what is missing, unless the kernel has BTF and this process may load tracing programs.
Status check_requirements();

struct Release {
  void operator()(bpf_object* object) const;
  void operator()(bpf_link* link) const;
  void operator()(ring_buffer* ring) const;
};
using Object = std::unique_ptr<bpf_object, Release>;

// From an ELF file that outlives it. It is not loaded yet.
Result<Object> open_object(std::string_view file);
// Fills a section of constants, before the object is loaded.
Status set_constants(bpf_object& object, const char* section, std::string_view bytes);
// Likewise, sets how many entries a map has room for.
Status size_map(bpf_object& object, const char* name, uint32_t entries);

// `needs` says what kernel would do, as in "Linux 6.1 or later".
Error load_failure(int code, std::string_view action, std::string_view needs);

}  // namespace sonde::bpf
