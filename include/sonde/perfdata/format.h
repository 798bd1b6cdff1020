// The layout of a perf.data file: the constants and fixed structures that the kernel's header does not have.
#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <string_view>

namespace sonde::perfdata {

constexpr uint64_t kMagic = 0x32454c4946524550;  // "PERFILE2" in the writer's byte order

struct Section {
  uint64_t offset = 0;
  uint64_t size = 0;
};

// Then: ids, attrs (each a perf_event_attr and the Section of its ids), data, and a Section per feature bit.
struct FileHeader {
  uint64_t magic = kMagic;
  uint64_t size = sizeof(FileHeader);
  uint64_t attr_size = 0;
  Section attrs, data, event_types;
  uint64_t feature_bits[4] = {};
};

// Then: records, with attrs and features among them.
struct PipeHeader {
  uint64_t magic = kMagic;
  uint64_t size = sizeof(PipeHeader);
};

// Record types that recorders add to the kernel's.
enum UserRecord : uint32_t {
  kRecordAttr = 64,
  kRecordEventType = 65,
  kRecordTracingData = 66,
  kRecordBuildId = 67,
  kRecordFinishedRound = 68,
  kRecordIdIndex = 69,
  kRecordAuxtraceInfo = 70,
  kRecordAuxtrace = 71,
  kRecordThreadMap = 73,
  kRecordCpuMap = 74,
  kRecordStatConfig = 75,
  kRecordStat = 76,
  kRecordStatRound = 77,
  kRecordEventUpdate = 78,
  kRecordTimeConv = 79,
  kRecordFeature = 80,
  kRecordCompressed = 81,
  kRecordFinishedInit = 82,
  kRecordCompressed2 = 83,
  kSimpleperfRecords = 32768,
  kSimpleperfKernelSymbols = 32769,
  kSimpleperfDso = 32770,
  kSimpleperfSymbol = 32771,
  kSimpleperfSplit = 32772,
  kSimpleperfSplitEnd = 32773,
  kSimpleperfEventId = 32774,
  kSimpleperfTracingData = 32777,
};

// perf's name for a record type ("MMAP2"), or "" for one that we do not know.
std::string_view record_type_name(uint32_t type);

enum Feature : unsigned {
  kFeatureTracingData = 1,
  kFeatureBuildId = 2,
  kFeatureHostname = 3,
  kFeatureOsRelease = 4,
  kFeatureVersion = 5,
  kFeatureArch = 6,
  kFeatureCpuCount = 7,
  kFeatureCpuDescription = 8,
  kFeatureCpuId = 9,
  kFeatureTotalMemory = 10,
  kFeatureCommandLine = 11,
  kFeatureEventDescriptions = 12,
  kFeatureCpuTopology = 13,
  kFeatureNumaTopology = 14,
  kFeatureBranchStack = 15,
  kFeaturePmuMappings = 16,
  kFeatureGroups = 17,
  kFeatureAuxtrace = 18,
  kFeatureStat = 19,
  kFeatureCaches = 20,
  kFeatureSampleTime = 21,
  kFeatureClockResolution = 23,
  kFeatureDirectory = 24,
  kFeatureCompressed = 27,
  kFeatureClockData = 29,
  kFeatureHybridTopology = 30,
  kFeatureLastOfPerf = 34,
  kFeatureSimpleperfFiles = 128,
  kFeatureSimpleperfInfo = 129,
  kFeatureSimpleperfFiles2 = 132,
  kFeatureBits = 256,
};

constexpr uint16_t kMiscBuildIdSize = 1 << 15;
constexpr uint64_t kFormatLost = 1 << 4;

// Why a user stack ends where it does. In files whose version feature starts with "sonde", samples that were unwound
// while recording keep this in bits 8 to 11 of `misc`, which the kernel leaves clear and perf ignores.
enum class StackEnd : uint8_t {
  kUnknown = 0,
  kRoot = 1,
  kWindow = 2,         // it goes on past the copied stack
  kNoRule = 3,         // code with no unwind rule, whose instructions do not show its frame
  kMissingObject = 4,  // the program or library could not be read
  kBadAddress = 5,     // a return address outside any code
  kDepthLimit = 6,
  kFramePointer = 7,          // the kernel's walk of frame pointers stopped
  kLargestWindow = 8,         // as kWindow, where the kernel allows no larger one
  kNotCopied = 9,             // the copy stops short of its window
  kOtherStack = 10,           // it goes on in a stack that was not copied
  kTooDeep = 11,              // for the unwinder; kDepthLimit is the kernel's limit
  kNot64Bit = 12,             // so it has only frame pointers
  kExec = 13,                 // the process was between two programs
  kBeyondFramePointers = 14,  // never stored: a reader's word for kFramePointer from an unwinder
  kGeneratedCode = 15,        // as kNoRule, in what a JIT wrote
};
constexpr unsigned kStackEndShift = 8;
constexpr unsigned kStackEndCount = 16;

// Limits, far above any real file, past which reading stops.
constexpr uint64_t kMostEvents = 65536;
constexpr uint64_t kMostEventIds = uint64_t{1} << 24;
constexpr uint64_t kMostCpus = 65536;
constexpr uint64_t kLargestFeature = uint64_t{1} << 30;

}  // namespace sonde::perfdata
