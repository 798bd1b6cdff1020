#include "sonde/agent/push_options.h"

#include <algorithm>
#include <cctype>

#include "sonde/base/file.h"
#include "sonde/base/text.h"
#include "sonde/base/text_input.h"

namespace sonde::agent {
namespace {

// A line break would start a header of its own.
bool fits_in_header(std::string_view text) {
  return std::ranges::none_of(text, [](unsigned char c) { return std::iscntrl(c); });
}

}  // namespace

Status PushOptions::check() const {
  const bool has_details =
      !token_file.empty() || !user.empty() || !password_file.empty() || !tenant.empty() || !ca_file.empty();
  if (url.empty()) return has_details ? usage_error("the --push-* options need --push URL") : Status();
  if (user.empty() != password_file.empty()) return usage_error("--push-user and --push-password-file go together");
  if (!user.empty() && !token_file.empty()) return usage_error("give either a token or a user and a password");
  if (!fits_in_header(tenant) || !fits_in_header(user)) return usage_error("a tenant or a user must be one line");
  if (!ca_file.empty() && !url.starts_with("https:")) return usage_error("--push-ca-file needs an https:// URL");
  if (!ca_file.empty()) SONDE_TRY(read_file(ca_file));
  SONDE_TRY(read_secret());
  return {};
}

Result<std::string> PushOptions::read_secret() const {
  const std::string& path = token_file.empty() ? password_file : token_file;
  if (path.empty()) return std::string();
  const std::string text = SONDE_TRY(read_text_file(path));
  const std::string_view secret = trim(text);
  if (secret.empty() || !fits_in_header(secret))
    return fail("{} must hold one line, with the token or the password alone", path);
  return std::string(secret);
}

}  // namespace sonde::agent
