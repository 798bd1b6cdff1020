#include "sonde/base/escape.h"
#include "sonde/base/json.h"
#include "sonde/doctor/doctor.h"

namespace sonde::doctor {
namespace {

struct VerdictLook {
  std::string_view word;
  std::string_view colour;
};

VerdictLook look_of(Verdict verdict) {
  constexpr std::string_view kGreen = "\033[32m";
  constexpr std::string_view kYellow = "\033[33m";
  constexpr std::string_view kRed = "\033[31m";
  switch (verdict) {
    case Verdict::kOk:
      return {"ok", kGreen};
    case Verdict::kLimited:
      return {"limited", kYellow};
    case Verdict::kNo:
      break;
  }
  return {"no", kRed};
}

}  // namespace

void print_findings(const std::vector<Finding>& findings, bool colour, Output& out) {
  constexpr std::string_view kPlain = "\033[0m";
  for (const Finding& finding : findings) {
    const VerdictLook look = look_of(finding.verdict);
    out.print("{}{:<7}{} {:<17} {}\n", colour ? look.colour : "", look.word, colour ? kPlain : "", finding.name,
              printable(finding.detail));
    if (!finding.fix.empty()) out.print("{:<25} fix: {}\n", "", printable(finding.fix));
  }
}

void print_findings_as_json(const std::vector<Finding>& findings, Output& out) {
  JsonWriter json(out);
  json.begin_object().key("checks").begin_array();
  for (const Finding& finding : findings) {
    json.begin_object().field("name", finding.name).field("status", look_of(finding.verdict).word);
    json.field("detail", finding.detail).key("fix");
    if (finding.fix.empty())
      json.null();
    else
      json.value(finding.fix);
    json.end_object();
  }
  json.end_array().end_object();
  out.write("\n");
}

}  // namespace sonde::doctor
