#include "harness/perimeter/policy/file_tools.h"

#include <fcntl.h>

#include <climits>
#include <nlohmann/json.hpp>

#include "recorder/codec/message.h"
#include "recorder/schema/protocol.capnp.h"

namespace reprise {
namespace {

// Which of these a command uses depends on its C library, so a rule on any of them is met.
constexpr std::array opening_calls{"open", "openat"};
constexpr std::array status_calls{"stat", "lstat", "fstat", "newfstatat", "statx"};

const Signature* call_named(std::string_view name) {
  return find_syscall(Abi::x86_64, name);
}

}  // namespace

std::optional<RealPath> real_path_in(const std::string& report) {
  return read_message<wire::Report>(report, [](wire::Report::Reader in) -> std::optional<RealPath> {
    if (!in.isProgress() || !in.getProgress().hasRealPath()) return std::nullopt;
    const std::string_view path = as_view(in.getProgress().getRealPath());
    return RealPath{std::string(path.substr(0, size_t{2} * PATH_MAX)),
                    in.getProgress().getMissingNames()};
  });
}

std::optional<std::string> real_path_in_errors(std::string_view errors) {
  constexpr std::string_view lead = "reprise: this is ";
  // A warning about the working directory may come first.
  const size_t start = errors.find(lead);
  if (start == std::string_view::npos) return std::nullopt;
  const std::string_view line = errors.substr(start + lead.size());
  return std::string(line.substr(0, line.size() - 1));
}

bool is_file_tool(Tool tool) {
  return tool == Tool::read_file || tool == Tool::write_file || tool == Tool::list_dir;
}

std::vector<ImpliedCall> calls_of(Tool tool, const RealPath& real) {
  const bool writes = tool == Tool::write_file;
  std::vector<ImpliedCall> calls;
  std::string_view folder = real.path;
  for (uint32_t left = real.missing_names; writes && left > 1 && folder.starts_with('/'); --left) {
    folder = folder.substr(0, folder.rfind('/'));
    for (const char* name : {"mkdir", "mkdirat"})
      calls.push_back({call_named(name), std::string(folder)});
  }

  const uint64_t flags = writes                   ? O_WRONLY | O_CREAT | O_TRUNC
                         : tool == Tool::list_dir ? O_RDONLY | O_DIRECTORY
                                                  : O_RDONLY;
  for (const char* name : opening_calls) calls.push_back({call_named(name), real.path, flags});
  const bool is_opened = writes || real.missing_names == 0;
  if (is_opened || tool == Tool::list_dir) {
    for (const char* name : status_calls) calls.push_back({call_named(name), real.path});
  }
  if (!is_opened) return calls;
  const char* transfer = writes ? "write" : tool == Tool::list_dir ? "getdents64" : "read";
  calls.push_back({call_named(transfer), real.path});
  calls.push_back({call_named("close"), real.path});
  return calls;
}

std::vector<ImpliedCall> calls_behind_listing(const std::string& folder,
                                              const std::string& listing) {
  using Event = nlohmann::json::parse_event_t;
  const std::string prefix = folder == "/" ? folder : folder + "/";
  std::vector<ImpliedCall> calls;
  const std::array looks{call_named("lstat"), call_named("newfstatat"), call_named("statx")};
  bool is_name = false;
  // Each value is dropped once it is seen, since a listing can be large.
  const auto visit = [&](int /*depth*/, Event event, const nlohmann::json& value) {
    if (event == Event::key) is_name = value == "name";
    if (event == Event::value && is_name && value.is_string()) {
      const std::string path = prefix + value.get<std::string>();
      for (const Signature* call : looks) calls.push_back({call, path});
    }
    return event != Event::object_end;
  };
  std::ignore = nlohmann::json::parse(listing, visit, false);
  return calls;
}

}  // namespace reprise
