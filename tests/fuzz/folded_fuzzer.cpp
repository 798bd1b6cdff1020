// Folded text, through to everything that is made from it.
#include <cstdlib>

#include "sonde/digest/folded.h"
#include "sonde/formats/formats.h"
#include "sonde/web/flame_graph.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace sonde;
  digest::Digest digest;
  if (!digest::add_folded({reinterpret_cast<const char*>(data), size}, "input", digest)) return 0;
  const digest::FlameTree tree(digest, digest::Matching::kCode);
  if (tree.totals(digest, 0)[0].period != digest.totals()[0].period) std::abort();
  Output out;
  digest::write_folded(digest, 0, digest::Weight::kPeriod, out);
  web::write_flame_svg(digest, tree, {}, out);
  web::write_flame_page(digest, tree, {}, {}, out);
  for (const auto write : {formats::write_pprof, formats::write_speedscope, formats::write_firefox})
    write(digest, "", out);
  return 0;
}
