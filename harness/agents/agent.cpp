#include "harness/agents/agent.h"

#include <fmt/format.h>

#include "harness/agents/script_agent.h"
#include "recorder/system/errors.h"
#include "recorder/system/files.h"

namespace reprise {

std::unique_ptr<Agent> make_agent(const AgentRequest& request) {
  const std::string& specification = request.specification;
  if (!request.options.empty()) {
    throw InputError(fmt::format("--agent-option {}: the agent {} takes no options",
                                 request.options.begin()->first, specification));
  }
  if (specification == "noop") return make_script_agent({});
  if (specification == "oracle") {
    if (!request.solution)
      throw InputError("--agent oracle needs a scenario with solution/solve.sh");
    return make_script_agent({*request.solution});
  }
  if (specification.starts_with("script:") && specification != "script:") {
    const std::string path = specification.substr(specification.find(':') + 1);
    return make_script_agent(parse_script(read_input_file(path, max_script_bytes), path));
  }
  throw InputError(
      fmt::format("--agent {}: the agents are oracle, noop and script:FILE", specification));
}

}  // namespace reprise
