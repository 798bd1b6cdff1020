// trace-cmd's files, as trace-cmd.dat.v6(5) and trace-cmd.dat.v7(5) describe them.
#include <algorithm>
#include <set>

#include "embedded_text.h"
#include "sonde/base/compression.h"
#include "sonde/base/text.h"
#include "sonde/timeline/import.h"
#include "sonde/tracefs/kernel_symbols.h"

namespace sonde::timeline {
namespace {

enum DatOption : uint16_t {
  kOptionsDone = 0,
  kOptionDate = 1,
  kOptionBuffer = 3,
  kOptionClock = 4,
  kOptionUname = 5,
  kOptionOffset = 7,
  kOptionTscToNanos = 14,
  kOptionHeaderInfo = 16,
  kOptionFtraceEvents = 17,
  kOptionEventFormats = 18,
  kOptionKallsyms = 19,
  kOptionPrintk = 20,
  kOptionCmdlines = 21,
  kOptionBufferText = 22,
};

constexpr size_t kLabelSize = 10;  // "flyrecord" and the like, with its NUL
constexpr size_t kSmallestPage = 64;
constexpr size_t kLongestQuotation = 16;  // of a file's own text in a message
constexpr uint16_t kSectionIsCompressed = 1;

// Decimal, or hexadecimal after "0x". trace-cmd takes anything else for 0 too.
uint64_t option_number(std::string_view bytes) {
  const std::string_view text = until_nul(bytes);
  if (text.starts_with("0x")) return parse_integer<uint64_t>(text, 16).value_or(0);
  return parse_integer<int64_t>(text).value_or(0);
}

class TraceDatImporter {
 public:
  TraceDatImporter(std::string_view file, std::string_view name, Trace& trace)
      : file_(file), name_(name), trace_(trace) {}

  Status run() {
    ByteReader reader(file_);
    SONDE_TRY(data_.read_preamble(reader));
    if (data_.version == "0.6") return import_spool(file_, name_, trace_);
    if (data_.version == "7")
      SONDE_TRY(read_version_7(reader));
    else if (data_.version == "6")
      SONDE_TRY(read_version_6());
    else
      return fail("it is of version {}, and sonde reads 6 and 7", data_.version.substr(0, kLongestQuotation))
          .with_hint("run: trace-cmd convert --file-version 7");
    tracefs::KernelSymbols symbols(std::move(data_.kallsyms));
    Decoder& decoder = trace_.add_decoder(std::move(data_), std::move(symbols));
    for (Trace::Ring& ring : rings_)
      trace_.rings.push_back(
          {&decoder, ring.cpu, std::move(ring.pages), multiplier_, shift_, static_cast<int64_t>(offset_)});
    trace_.nine_decimals = true;
    if (cut_short_)
      trace_.warnings.push_back({fmt::format("{} is damaged or cut short: some events are missing", name_)});
    if (counts_ticks_ && shift_ == 0)
      trace_.warnings.push_back(
          {fmt::format("{}: its clock does not count seconds, so each tick is shown as a nanosecond", name_)});
    return {};
  }

 private:
  ByteReader reader_of(std::string_view bytes) const { return ByteReader(bytes, data_.abi.swapped); }
  ByteReader at(uint64_t offset) const { return reader_of(file_.substr(std::min<uint64_t>(offset, file_.size()))); }

  // Each byte of a sound file belongs to one part, so offsets that overlap cannot multiply the work.
  bool claim(uint64_t size) {
    claimed_ += size;
    cut_short_ |= claimed_ > file_.size();
    return claimed_ <= file_.size();
  }

  void add_pages(std::string_view bytes, uint32_t page_size) {
    cut_short_ |= page_size < kSmallestPage || bytes.size() % page_size != 0;
    for (; page_size >= kSmallestPage && bytes.size() >= page_size; bytes.remove_prefix(page_size))
      rings_.back().pages.push_back(bytes.substr(0, page_size));
  }

  void add_plain_ring(uint32_t cpu, uint64_t offset, uint64_t size, uint32_t page_size) {
    const std::string_view bytes = at(offset).rest().substr(0, size);
    cut_short_ |= bytes.size() < size;
    if (bytes.empty() || !claim(bytes.size())) return;
    rings_.push_back({nullptr, cpu});
    add_pages(bytes, page_size);
  }

  void note_clock(std::string_view clock) {
    counts_ticks_ |= clock == "counter" || clock == "x86-tsc" || clock == "uptime";
  }

  void read_shared_option(uint16_t id, ByteReader option) {
    if (id == kOptionDate) offset_ += option_number(option.rest()) * kNanosPerMicro;
    if (id == kOptionOffset) offset_ += option_number(option.rest());
    if (id == kOptionUname) {
      constexpr size_t kRelease = 2;  // after the system and the host
      const auto words = split(option.rest(), ' ');
      if (words.size() > kRelease) trace_.kernel_release = words[kRelease];
    }
    if (id == kOptionClock) {
      std::string_view clocks = option.rest();  // the chosen one is in brackets
      take_until(clocks, '[');
      note_clock(take_until(clocks, ']'));
    }
    if (id == kOptionTscToNanos) {
      multiplier_ = option.u32();
      shift_ = option.u32() % 64;
    }
  }

  Status read_version_6() {
    ByteReader reader(file_);
    data_ = SONDE_TRY(tracefs::TracingData::parse(reader));
    const uint32_t cpus = reader.u32();
    std::string_view label = until_nul(reader.bytes(kLabelSize));
    std::vector<ByteReader> buffers;
    if (label == "options  ") {
      for (uint16_t id = reader.u16(); id != kOptionsDone; id = reader.u16()) {
        ByteReader option = reader_of(reader.bytes(reader.u32()));
        read_shared_option(id, option);
        if (id != kOptionBuffer) continue;
        buffers.push_back(at(option.u64()));
        buffers.back().skip(kLabelSize);
      }
      label = until_nul(reader.bytes(kLabelSize));
    }
    if (label == "latency  ") return import_text(reader.rest(), name_, trace_);
    if (label != "flyrecord") return fail("it ends before its events begin");
    buffers.insert(buffers.begin(), reader);
    constexpr size_t kTableEntrySize = 2 * sizeof(uint64_t);
    for (ByteReader& table : buffers) {
      for (uint32_t cpu = 0; cpu < cpus && table.ok() && claim(kTableEntrySize); ++cpu) {
        const uint64_t offset = table.u64(), size = table.u64();
        add_plain_ring(cpu, offset, size, data_.page_size);
      }
      cut_short_ |= !table.ok();
    }
    return {};
  }

  // Nothing where it is damaged, which the callers report by where it is.
  std::optional<std::string_view> unpack(ByteReader& reader) {
    constexpr size_t kAllowance = size_t{64} << 10;
    const uint32_t packed_size = reader.u32(), size = reader.u32();
    const std::string_view packed = reader.bytes(packed_size);
    const size_t limit = std::min<size_t>(size, packed.size() * kLargestCompressionRatio + kAllowance);
    if (!reader.ok() || !claim(packed.size() + sizeof packed_size + sizeof size)) return std::nullopt;
    if (size == 0) return std::string_view();
    auto plain = decompress(compression_ == "zstd" ? Codec::kZstd : Codec::kZlib, packed, limit);
    return plain ? std::optional(trace_.keep(std::move(*plain))) : std::nullopt;
  }

  bool is_compressed(uint64_t section) const {
    ByteReader header = at(section);
    header.skip(sizeof(DatOption));
    return (header.u16() & kSectionIsCompressed) != 0;
  }

  Result<ByteReader> section(uint64_t offset, uint16_t id) {
    ByteReader reader = at(offset);
    const bool right_id = reader.u16() == id;
    reader.skip(sizeof(uint16_t) + sizeof(uint32_t));  // the flags, and where its description is
    ByteReader body = reader_of(reader.bytes(reader.u64()));
    std::optional<std::string_view> bytes;
    if (is_compressed(offset))
      bytes = unpack(body);
    else if (claim(body.remaining()))
      bytes = body.rest();
    if (!right_id || !reader.ok() || !bytes)
      return fail("the section at byte {} is damaged or missing", offset)
          .with_hint("check that the whole file was copied");
    return reader_of(*bytes);
  }

  void add_packed_ring(uint32_t cpu, ByteReader reader, uint32_t page_size) {
    rings_.push_back({nullptr, cpu});
    for (uint32_t chunks = reader.u32(); chunks > 0; --chunks) {
      const auto pages = unpack(reader);
      cut_short_ |= !pages;
      if (!pages) return;
      add_pages(*pages, page_size);
    }
  }

  void read_buffer(ByteReader option) {
    const bool compressed = is_compressed(option.u64());
    option.c_string();
    note_clock(option.c_string());
    const uint32_t page_size = option.u32();
    for (uint32_t count = option.u32(); count > 0 && option.ok(); --count) {
      const uint32_t cpu = option.u32();
      const uint64_t offset = option.u64(), size = option.u64();
      if (size == 0) continue;
      if (compressed)
        add_packed_ring(cpu, at(offset), page_size);
      else
        add_plain_ring(cpu, offset, size, page_size);
    }
  }

  Status read_option(uint16_t id, ByteReader option) {
    read_shared_option(id, option);
    if (id == kOptionBuffer) read_buffer(option);
    if (id == kOptionBufferText)
      return fail("it holds a latency tracer's text").with_hint("convert what 'trace-cmd report' prints instead");
    if (id < kOptionHeaderInfo || id > kOptionCmdlines) return {};
    ByteReader body = SONDE_TRY(section(option.u64(), id));
    if (id == kOptionHeaderInfo) data_.read_page_header(body);
    if (id == kOptionFtraceEvents) data_.read_formats(body, "ftrace");
    if (id == kOptionEventFormats) data_.read_systems(body);
    if (id == kOptionKallsyms) data_.kallsyms = body.bytes(body.u32());
    if (id == kOptionPrintk) data_.add_strings(body.bytes(body.u32()));
    if (id == kOptionCmdlines) data_.add_task_names(body.bytes(body.u64()));
    return {};
  }

  Status read_version_7(ByteReader reader) {
    compression_ = reader.c_string();
    reader.c_string();
    uint64_t next = reader.u64();
    if (next == 0) return fail("it ends before its events begin");
    if (compression_ != "none" && compression_ != "zstd" && compression_ != "zlib")
      return fail("it is compressed with '{}'", compression_.substr(0, kLongestQuotation))
          .with_hint("run: trace-cmd convert --compression zstd");
    for (std::set<uint64_t> seen; next != 0 && seen.insert(next).second;) {
      ByteReader options = SONDE_TRY(section(next, kOptionsDone));
      next = 0;
      while (!options.at_end()) {
        const uint16_t id = options.u16();
        ByteReader option = reader_of(options.bytes(options.u32()));
        if (id == kOptionsDone) {
          next = option.u64();
          break;
        }
        SONDE_TRY(read_option(id, option));
      }
    }
    return {};
  }

  std::string_view file_, name_, compression_;
  Trace& trace_;
  tracefs::TracingData data_;
  std::vector<Trace::Ring> rings_;
  uint32_t multiplier_ = 1, shift_ = 0;
  uint64_t offset_ = 0, claimed_ = 0;
  bool cut_short_ = false, counts_ticks_ = false;
};

}  // namespace

Status import_trace_dat(std::string_view bytes, std::string_view name, Trace& trace) {
  Status status = TraceDatImporter(bytes, name, trace).run();
  return status ? Status() : status.take_error().within(fmt::format("cannot read {}", name));
}

}  // namespace sonde::timeline
