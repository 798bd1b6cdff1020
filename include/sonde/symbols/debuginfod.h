// Downloading missing programs and debug files.
#pragma once

#include <string>

#include "sonde/base/result.h"

namespace sonde::symbols {

// Names the servers for SearchOptions::debuginfod; with no `urls`, those in DEBUGINFOD_URLS stay. elfutils' client
// takes its settings from the environment alone, so call this before any thread is started.
Status configure_debuginfod(const std::string& urls);

}  // namespace sonde::symbols
