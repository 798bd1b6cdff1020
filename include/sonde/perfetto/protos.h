// The fields that sonde writes, by message. Names and numbers are those of Perfetto's
// protos/perfetto/trace/perfetto_trace.proto. The messages of single kernel events are a table in typed_events.cpp.
#pragma once

#include <cstdint>

namespace sonde::perfetto::proto {

using Tag = uint32_t;

enum class Trace : Tag { kPacket = 1 };

enum class TracePacket : Tag {
  kFtraceEvents = 1,
  kProcessTree = 2,
  kClockSnapshot = 6,
  kSysStats = 7,
  kTimestamp = 8,
  kProcessStats = 9,
  kSequenceId = 10,
  kInternedData = 12,
  kSequenceFlags = 13,
  kFtraceStats = 34,
  kTraceStats = 35,
  kSystemInfo = 45,
  kDefaults = 59,
  kPerfSample = 66,
  kCpuInfo = 67,
};
enum SequenceFlag : uint32_t { kStateCleared = 1, kNeedsState = 2 };

// Kernel events.

enum class FtraceEventBundle : Tag { kCpu = 1, kEvent = 2, kLostEvents = 3, kCompactSched = 4 };
enum class FtraceEvent : Tag {
  kTimestamp = 1,
  kPid = 2,
  kPrint = 3,
  kSchedSwitch = 4,
  kCommonFlags = 5,
  kGeneric = 327,
};
enum class PrintEvent : Tag { kText = 2 };
enum class SchedSwitchEvent : Tag {
  kPrevComm = 1,
  kPrevPid = 2,
  kPrevPriority = 3,
  kPrevState = 4,
  kNextComm = 5,
  kNextPid = 6,
  kNextPriority = 7,
};
enum class GenericEvent : Tag { kName = 1, kField = 2 };
enum class GenericField : Tag { kName = 1, kText = 3, kSigned = 4, kUnsigned = 5 };
enum class CompactSched : Tag {
  kSwitchTime = 1,
  kSwitchPrevState = 2,
  kSwitchNextPid = 3,
  kSwitchNextPriority = 4,
  kInternTable = 5,
  kSwitchNextComm = 6,
  kWakingTime = 7,
  kWakingPid = 8,
  kWakingTargetCpu = 9,
  kWakingPriority = 10,
  kWakingComm = 11,
  kWakingCommonFlags = 12,
};
enum class FtraceStats : Tag { kPhase = 1, kCpuStats = 2, kUnknownEvents = 6, kFailedEvents = 7 };
enum FtracePhase : uint32_t { kStartOfTrace = 1, kEndOfTrace = 2 };
enum class FtraceCpuStats : Tag {
  kCpu = 1,
  kEntries = 2,
  kOverrun = 3,
  kCommitOverrun = 4,
  kDroppedEvents = 8,
  kReadEvents = 9,
};

// Samples, and the names that a sequence gives once.

enum class InternedData : Tag {
  kFunctionNames = 5,
  kFrames = 6,
  kCallstacks = 7,
  kBuildIds = 16,
  kMappingPaths = 17,
  kMappings = 19,
  kKernelSymbols = 26,
};
enum class InternedString : Tag { kId = 1, kText = 2 };
enum class Mapping : Tag { kId = 1, kBuildId = 2, kPathPartIds = 7 };
enum class Frame : Tag { kId = 1, kFunctionNameId = 2, kMappingId = 3, kRelativeAddress = 4 };
enum class Callstack : Tag { kId = 1, kFrameIds = 2 };
enum class PerfSample : Tag {
  kCpu = 1,
  kPid = 2,
  kTid = 3,
  kCallstackId = 4,
  kCpuMode = 5,
  kTimebaseCount = 6,
  kRecordsLost = 17,
};
enum class TracePacketDefaults : Tag { kPerfSample = 12 };
enum class PerfSampleDefaults : Tag { kTimebase = 1 };
enum class Timebase : Tag { kName = 10 };

// Processes.

enum class ProcessTree : Tag { kProcesses = 1, kThreads = 2 };
enum class Process : Tag { kPid = 1, kParent = 2, kCommandLine = 3, kUid = 5 };
enum class Thread : Tag { kTid = 1, kName = 2, kTgid = 3 };
enum class ProcessStats : Tag { kProcesses = 1 };
enum class ProcessMemory : Tag {
  kPid = 1,
  kVmSize = 2,
  kVmRss = 3,
  kRssAnon = 4,
  kRssFile = 5,
  kRssShmem = 6,
  kVmSwap = 7,
  kVmLocked = 8,
  kVmHighWaterMark = 9,
  kOomScoreAdjustment = 10,
};

// The machine.

enum class ClockSnapshot : Tag { kClocks = 1, kPrimaryClock = 2 };
enum class Clock : Tag { kId = 1, kTimestamp = 2 };
enum BuiltinClock : uint32_t {
  kRealTime = 1,
  kRealTimeCoarse = 2,
  kMonotonic = 3,
  kMonotonicCoarse = 4,
  kMonotonicRaw = 5,
  kBootTime = 6,
};
enum class SystemInfo : Tag { kUtsname = 1, kServiceVersion = 4, kPageSize = 6, kCpuCount = 8 };
enum class Utsname : Tag { kSystem = 1, kVersion = 2, kRelease = 3, kMachine = 4 };
enum class CpuInfo : Tag { kCpus = 1 };
enum class Cpu : Tag { kProcessor = 1, kFrequencies = 2, kCapacity = 3 };

enum class SysStats : Tag {
  kMeminfo = 1,
  kVmstat = 2,
  kCpuTimes = 3,
  kForks = 4,
  kIrqTotal = 5,
  kIrqs = 6,
  kSoftirqTotal = 7,
  kSoftirqs = 8,
  kDevfreq = 10,
  kCpufreqKhz = 11,
  kBuddyInfo = 12,
  kDiskStat = 13,
  kPressure = 14,
  kThermalZone = 15,
  kCpuIdle = 16,
};
// MeminfoValue, VmstatValue, InterruptCount, DevfreqValue and CpuIdleStateEntry all have this shape.
enum class KeyAndValue : Tag { kKey = 1, kValue = 2 };
enum class CpuTimes : Tag {
  kCpu = 1,
  kUser = 2,
  kUserNice = 3,
  kSystem = 4,
  kIdle = 5,
  kIoWait = 6,
  kIrq = 7,
  kSoftirq = 8,
  kSteal = 9,
};
enum class BuddyInfo : Tag { kNode = 1, kZone = 2, kPagesByOrder = 3 };
enum class DiskStat : Tag {
  kDevice = 1,
  kReadSectors = 2,
  kReadMillis = 3,
  kWriteSectors = 4,
  kWriteMillis = 5,
  kDiscardSectors = 6,
  kDiscardMillis = 7,
  kFlushCount = 8,
  kFlushMillis = 9,
};
enum class PressureSample : Tag { kResource = 1, kTotalNanos = 2 };
enum PressureResource : uint32_t {
  kCpuSome = 1,
  kCpuFull = 2,
  kIoSome = 3,
  kIoFull = 4,
  kMemorySome = 5,
  kMemoryFull = 6
};
enum class ThermalZone : Tag { kName = 1, kTemperature = 2, kType = 3 };
enum class CpuIdle : Tag { kCpu = 1, kStates = 2 };

// The trace's own buffers.

enum class TraceStats : Tag { kBuffers = 1 };
enum class BufferStats : Tag {
  kBytesWritten = 1,
  kChunksWritten = 2,
  kChunksOverwritten = 3,
  kBufferSize = 12,
  kBytesOverwritten = 13,
  kChunksDiscarded = 18,
};

}  // namespace sonde::perfetto::proto
