// Files are unpacked and decoded on every core, and counted in their order, so the profile is always the same.
#include "sonde/agent/reading.h"

#include <cerrno>

#include "file_choice.h"
#include "sonde/base/pipeline.h"
#include "sonde/base/progress.h"
#include "sonde/base/text.h"

namespace sonde::agent {
namespace {

namespace pprof = exporters::pprof;

class ProfileReader {
 public:
  ProfileReader(const std::vector<ChosenFiles::File>& files, const ClockRange& range, importers::PprofCounter& counter)
      : files_(files), range_(range), counter_(counter), jobs_(size_.slots), progress_("Reading", files.size()) {}

  Status read() {
    size_t next = 0;
    const auto fill = [&](unsigned slot) {
      if (next == files_.size()) return false;
      jobs_[slot].index = next;
      ++next;
      return true;
    };
    const auto work = [&](unsigned slot, unsigned /*worker*/) { jobs_[slot].outcome = decode(jobs_[slot]); };
    Status outcome;
    const auto commit = [&](unsigned slot) {
      outcome = count(jobs_[slot]);
      return outcome.ok();
    };
    run_pipeline(size_, {fill, work, commit});
    return outcome;
  }

  size_t files_read() const { return files_read_; }
  // Of the files that were passed over, if any.
  std::optional<Notice> damage() const {
    if (damaged_ == 0) return std::nullopt;
    return Notice{fmt::format("{} file(s) could not be read, and their samples are missing. The first: {}",
                              format_count(damaged_), first_damage_),
                  "copy them again"};
  }

 private:
  struct Job {
    size_t index = 0;
    std::string bytes;
    pprof::Message message;
    Status outcome;
  };

  Status decode(Job& job) const {
    job.bytes = SONDE_TRY(pprof::read_unpacked(files_[job.index].path));
    job.message = SONDE_TRY(pprof::decode(job.bytes));
    return {};
  }

  Status pass_over(const ChosenFiles::File& file, Error error) {
    if (error.code == EACCES)
      return std::move(error).with_hint("the agent's files are private to their owner and group: use sudo");
    if (error.code == 0) error = std::move(error).within(file.path).with_hint("copy it again");
    if (file.was_named) return error;
    if (damaged_ == 0) first_damage_ = error.message;
    ++damaged_;
    return {};
  }

  Status count(Job& job) {
    const ChosenFiles::File& file = files_[job.index];
    progress_.update(job.index);
    if (!job.outcome) return pass_over(file, job.outcome.take_error());
    const pprof::Facts& facts = job.message.facts;
    const uint64_t end = facts.start_nanos + std::max<uint64_t>(facts.duration_nanos, 1);
    if (file.was_named && (end <= range_.since || facts.start_nanos >= range_.until)) return {};
    ++files_read_;
    Status counted = counter_.add(job.message);
    return counted ? Status() : counted.take_error().within(file.path);
  }

  const std::vector<ChosenFiles::File>& files_;
  const ClockRange range_;
  importers::PprofCounter& counter_;
  const PipelineSize size_{};
  std::vector<Job> jobs_;
  Progress progress_;
  size_t files_read_ = 0, damaged_ = 0;
  std::string first_damage_;
};

std::string name_of_inputs(const std::vector<std::string>& paths) {
  constexpr size_t kMostNamed = 3;
  return paths.size() > kMostNamed ? fmt::format("{} and {} more", paths[0], paths.size() - 1) : join(paths, ", ");
}

Error nothing_in_range(const std::string& name, const ClockRange& range, const ClockRange& present) {
  const bool has_range = range.since != 0 || range.until != UINT64_MAX;
  if (!has_range) return fail("{} has no interval yet", name).with_hint("the agent writes a file as each one ends");
  std::string wanted;
  if (range.since != 0) wanted += " since " + format_clock_time(range.since);
  if (range.until != UINT64_MAX) wanted += " until " + format_clock_time(range.until);
  const std::string hint = present.since > present.until
                               ? "drop --since and --until"
                               : fmt::format("its files go from {} to {}, in this machine's time zone",
                                             format_clock_time(present.since), format_clock_time(present.until));
  return fail("{} has nothing{}", name, wanted).with_hint(hint);
}

Notice what_was_read(const importers::PprofProfile& read, size_t files) {
  const profile::Source& source = read.profile.sources().front();
  const std::string hosts = read.hosts > 1 ? fmt::format(" of {} hosts", format_count(read.hosts)) : "";
  return {fmt::format("read {} interval(s){}, from {} to {}", format_count(files), hosts,
                      format_clock_time(source.start_wall_nanos),
                      format_clock_time(source.start_wall_nanos + source.duration_nanos)),
          "", false};
}

}  // namespace

Result<importers::PprofProfile> read_profiles(const std::vector<std::string>& paths, const Selection& selection,
                                              const profile::ProfileOptions& keep,
                                              const replay::ReplayOptions& options) {
  const std::string name = name_of_inputs(paths);
  if (Status suits = importers::check_pprof_options(keep, options); !suits) return suits.take_error().within(name);
  const ClockRange range = SONDE_TRY(parse_clock_range(selection.since, selection.until, wall_nanos()));
  const ChosenFiles chosen = SONDE_TRY(choose_files(paths, range));
  importers::PprofCounter counter(keep, options, selection.labels);
  ProfileReader reader(chosen.files, range, counter);
  SONDE_TRY(reader.read());
  const std::optional<Notice> damage = reader.damage();
  if (reader.files_read() == 0)
    return damage ? Error{damage->message, damage->hint} : nothing_in_range(name, range, chosen.present);

  importers::PprofProfile read = std::move(counter).finish(name);
  std::vector<Notice> first;
  if (chosen.present.until != 0) first.push_back(what_was_read(read, reader.files_read()));
  if (damage) first.push_back(*damage);
  if (chosen.missing)
    first.push_back({fmt::format("{} interval(s) in that time are missing", format_count(chosen.missing)),
                     "the agent could not write them, as its log says, or they were not copied"});
  read.profile.notices().insert(read.profile.notices().begin(), first.begin(), first.end());
  return read;
}

}  // namespace sonde::agent
