// Whose cost a wait is. Every wait is sampled in the scheduler, which says nothing of why the thread waited.
#pragma once

#include "sonde/profile/profile.h"

namespace sonde::profile {

// Makes the function that waited the leaf of each off-CPU bucket, so that it gets the Self. That is the innermost real
// function outside the kernel, or in a kernel thread the innermost outside the scheduler. Stacks stay whole, so those
// no longer end with their leaf. The leaf has its true address only in a profile that keeps the stacks' addresses.
void charge_waits_to_waiters(Profile& profile);

}  // namespace sonde::profile
