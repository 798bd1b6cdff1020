// Takes the place of the Python host in the static build, which cannot load libraries.
#include "sonde/script/python.h"

namespace sonde::script {

Result<int> run_python_script(const std::vector<std::string>&, replay::Recording&, bool) {
  return fail("the static build cannot run Python scripts")
      .with_hint("copy the recording to a machine with the ordinary build");
}

}  // namespace sonde::script
