#include "sonde/perfetto/request.h"

#include <unistd.h>

#include "sonde/base/bytes.h"
#include "sonde/base/text.h"
#include "sonde/base/text_input.h"

namespace sonde::perfetto {
namespace {

Result<Config> read_config_file(const std::string& path, bool is_text) {
  auto bytes = path == "-" ? read_to_end(STDIN_FILENO) : read_file(path);
  if (!bytes) return bytes.take_error().with_hint("check the path given to -c");
  const std::string name = path == "-" ? "standard input" : path;
  return parse_config(SONDE_TRY(unpacked(bytes.take(), name)), is_text, name);
}

Config config_for_bare_events(bool has_command) {
  constexpr uint64_t kDefaultDurationMillis = 10'000;
  constexpr size_t kOnlyBuffer = 0;
  return {.buffers = {BufferConfig()},
          .duration_ms = has_command ? 0 : kDefaultDurationMillis,
          .process_stats = {ProcessStatsConfig{.buffer = kOnlyBuffer}},
          .system_info = kOnlyBuffer};
}

}  // namespace

Result<Config> config_for(const Request& request) {
  if (request.config_path.empty() && request.events.empty())
    return usage_error("there is no config")
        .with_hint("give one with --txt -c FILE, or name events, such as sched/sched_switch");
  Config config = config_for_bare_events(request.has_command);
  if (!request.config_path.empty()) config = SONDE_TRY(read_config_file(request.config_path, request.is_text));
  for (const std::string& event : request.events) add_event_or_category(event, config);
  if (request.duration_nanos) config.duration_ms = align_up(*request.duration_nanos, kNanosPerMilli) / kNanosPerMilli;
  if (request.buffer_size) config.buffers[0].size = *request.buffer_size;
  if (request.file_size) {
    config.max_file_size = *request.file_size;
    config.write_into_file = true;
  }
  return config;
}

}  // namespace sonde::perfetto
