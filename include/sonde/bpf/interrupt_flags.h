// SPDX-License-Identifier: MIT OR GPL-2.0-only
// As in a tracepoint's common_flags.
#pragma once

enum { kInInterrupt = 0x08, kInSoftInterrupt = 0x10 };
