// SHIM: include the public header instead.
#pragma once

#include "sonde/replay/sample_unwinder.h"
