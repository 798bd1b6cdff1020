// What may follow any event's name: modifiers, as in ":upp", and terms, as in "/period=9,call-graph=no/".
#pragma once

#include <string_view>

#include "sonde/capture/event.h"

namespace sonde::capture {

constexpr std::string_view kCommonTerms = "name, period, freq, call-graph, stack-size, max-stack and branch_type";

bool is_modifiers(std::string_view text);
Status apply_modifiers(std::string_view modifiers, Event& event);
// False where `term` is not one of kCommonTerms.
Result<bool> apply_common_term(std::string_view term, Event& event);

}  // namespace sonde::capture
