#include "sonde/profile/live.h"

#include <algorithm>
#include <numeric>

#include "importer.h"
#include "profile_builder.h"

namespace sonde::profile {
namespace {

// Up or down to a multiple of `unit`, by chances that make it right on average.
uint64_t round_at_random(double value, uint64_t unit, std::minstd_rand& random) {
  return static_cast<uint64_t>(value / unit + std::uniform_real_distribution()(random)) * unit;
}

// A live view sees few samples at a time, and should leave the other cores to what it watches.
std::unique_ptr<ProfileBuilder> live_builder(const replay::Replay& replay, const ProfileOptions& options) {
  return std::make_unique<ProfileBuilder>(options, replay.options().search.demangle, PipelineSize(1));
}

}  // namespace

// Faded buckets must go for memory to stay level. Dropping all that are under some weight would short-change code whose
// samples are spread thinly, so those are dropped or restored by chance.
void fade_into(Profile& next, const Profile& old, std::minstd_rand& random) {
  constexpr double kKept = 7.0 / 8;
  constexpr uint64_t kLightestPartOfASample = 8;
  std::vector<uint32_t> same_events(old.events().size());
  std::iota(same_events.begin(), same_events.end(), 0);
  Importer importer(next, old, std::move(same_events), 0);
  std::vector<Bucket> buckets;
  buckets.reserve(next.buckets().size() + old.buckets().size());
  HashIndex bucket_ids;
  const auto add = [&](const Bucket& bucket) {
    const uint32_t id = bucket_ids.find_or_add(hash_of(bucket), buckets.size());
    if (id == buckets.size()) buckets.push_back({bucket.context, bucket.leaf, bucket.stack});
    buckets[id].period += bucket.period;
    buckets[id].samples += bucket.samples;
  };

  for (Bucket bucket : next.buckets()) {
    if (!next.options().leaf_addresses) bucket.leaf = next.frames().function_of(bucket.leaf).first_frame;
    add(bucket);
  }
  for (Bucket bucket : old.buckets()) {
    const Totals& all = old.totals()[old.context_of(bucket).event];
    const uint64_t least =
        std::max<uint64_t>(1, all.period / std::max<uint64_t>(all.samples, 1) / kLightestPartOfASample);
    const double faded = bucket.period * kKept;
    const uint64_t period = round_at_random(faded, faded < least ? least : 1, random);
    if (period == 0) continue;
    bucket.samples = round_at_random(static_cast<double>(bucket.samples) * period / bucket.period, 1, random);
    bucket.period = period;
    add(importer.bucket(bucket));
  }
  next.set_buckets(std::move(buckets), {});
}

DecayingProfile::DecayingProfile(replay::Replay& replay, const ProfileOptions& options)
    : replay_(replay), options_(options), incoming_(live_builder(replay, options)), shown_(take_incoming()) {}

DecayingProfile::~DecayingProfile() = default;

void DecayingProfile::catch_up() { replay_.deliver(*incoming_); }

Profile DecayingProfile::take_incoming() {
  Profile profile = std::move(*incoming_).finish(replay_, {});
  incoming_ = live_builder(replay_, options_);
  return profile;
}

std::vector<Totals> DecayingProfile::update(bool keep_old) {
  Profile next = take_incoming();
  std::vector<Totals> totals = next.totals();
  if (keep_old) fade_into(next, shown_, random_);
  shown_ = std::move(next);
  return totals;
}

std::vector<Totals> DecayingProfile::skip_interval() { return take_incoming().totals(); }

}  // namespace sonde::profile
