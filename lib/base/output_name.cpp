#include "sonde/base/output_name.h"

#include <algorithm>

#include "sonde/base/file.h"
#include "sonde/base/text.h"

namespace sonde {
namespace {

constexpr std::string_view kKnownExtensions =
    ".png .jpg .jpeg .gif .webp .bmp .pdf .ps .eps .svg .svgz .html .htm .xml .json .csv .tsv .xlsx .txt .folded "
    ".collapsed .pb .pprof .pftrace .perfetto-trace .gz .tgz .zst .xz .bz2 .lz4 .zip .tar";

bool lists_extension(std::string_view list, std::string_view extension) {
  const std::vector<std::string_view> all = split(list, ' ');
  return std::find(all.begin(), all.end(), extension) != all.end();
}

}  // namespace

Status check_extension(std::string_view path, std::string_view what, std::string_view fitting) {
  std::string name = lower_case(base_name(path));
  // Under the extension of a compressor there may be another.
  for (size_t dot = name.rfind('.'); dot != std::string::npos; dot = name.rfind('.')) {
    const std::string extension = name.substr(dot);
    if (!lists_extension(kKnownExtensions, extension)) break;
    if (!lists_extension(fitting, extension))
      return usage_error("the name {} asks for {}, but this writes {}", path, extension, what)
          .with_hint(fmt::format("choose a name that ends in {}", take_until(fitting, ' ')));
    if (extension != ".gz" && extension != ".zst") break;
    name.resize(dot);
  }
  return {};
}

}  // namespace sonde
