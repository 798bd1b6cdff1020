#include "sonde/profile/decay.h"

#include <algorithm>

namespace sonde::profile {

DecayingProfile::DecayingProfile(replay::Replay& replay, const ProfileOptions& options)
    : incoming_(std::make_unique<Profile>(replay, options)), shown_(std::make_unique<Profile>(replay, options)) {}

void DecayingProfile::drop_incoming() { incoming_ = std::make_unique<Profile>(shown_->replay(), shown_->options()); }

void DecayingProfile::update(bool keep_old) {
  if (keep_old) fade_into(*incoming_);
  shown_ = std::move(incoming_);
  drop_incoming();
}

// Up or down to a multiple of `unit`, by chances that make it right on average.
uint64_t DecayingProfile::round_at_random(double value, uint64_t unit) {
  return static_cast<uint64_t>(value / unit + std::uniform_real_distribution()(random_)) * unit;
}

// Faded buckets must go, with their threads and stacks, for memory to stay level. Dropping all that are under some
// weight would short-change code whose samples are spread thinly, so those are dropped or restored by chance.
void DecayingProfile::fade_into(Profile& next) {
  for (const Bucket& bucket : shown_->buckets()) {
    const Context& context = shown_->contexts()[bucket.context];
    const Totals& all = shown_->totals()[context.event];
    const uint64_t least = std::max<uint64_t>(1, all.period / std::max<uint64_t>(all.samples, 1) / 8);
    const double faded = bucket.period * 0.875;
    const uint64_t period = round_at_random(faded, faded < least ? least : 1);
    if (period == 0) continue;
    const uint64_t samples = round_at_random(static_cast<double>(bucket.samples) * period / bucket.period, 1);
    next.add(context, bucket.leaf, shown_->stacks().root_first(bucket.stack), {period, samples});
  }
}

}  // namespace sonde::profile
