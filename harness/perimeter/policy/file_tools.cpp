#include "harness/perimeter/policy/file_tools.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <climits>
#include <nlohmann/json.hpp>

#include "recorder/codec/message.h"
#include "recorder/decoder/decoded_call.h"
#include "recorder/schema/protocol.capnp.h"

namespace reprise {
namespace {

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

std::vector<ToolFile> files_named_by(const Action& action) {
  switch (action.tool) {
    case Tool::read_file:
    case Tool::copy_out:
      return {{action.path, FileUse::read}};
    case Tool::write_file:
      return {{action.path, FileUse::write}};
    case Tool::list_dir:
      return {{action.path, FileUse::list}};
    case Tool::copy_in:
      break;
    default:
      return {};
  }
  std::vector<ToolFile> files;
  files.reserve(action.files.size());
  for (const GuestFile& file : action.files) {
    const FileUse other = S_ISLNK(file.mode) ? FileUse::make_link : FileUse::write;
    files.push_back({file.path, S_ISDIR(file.mode) ? FileUse::make_folder : other});
  }
  return files;
}

std::vector<ToolFile> files_in_bundle(const std::string& root, std::string_view bundle) {
  std::vector<ToolFile> files;
  const auto add = [&](wire::Piece::Reader piece) {
    const uint32_t mode = piece.getMode();
    if (mode == 0) return;
    const FileUse other = S_ISDIR(mode) ? FileUse::list : FileUse::look;
    files.push_back({normal_path(root + "/" + as_string(piece.getPath())),
                     S_ISREG(mode) ? FileUse::read : other});
  };
  try {
    while (!bundle.empty()) read_message<wire::Piece>(take_message(bundle), add);
  } catch (const DamagedData&) {
    // The copy was cut short. The files up to there have been read all the same.
    return files;
  }
  return files;
}

std::vector<ImpliedCall> calls_of(FileUse use, const RealPath& real) {
  const bool creates = use >= FileUse::write;
  std::vector<ImpliedCall> calls;
  const auto add = [&calls](std::initializer_list<const char*> names, std::string_view path,
                            std::optional<uint64_t> open_flags = std::nullopt) {
    for (const char* name : names)
      calls.push_back({call_named(name), std::string(path), open_flags});
  };
  std::string_view folder = real.path;
  for (uint32_t left = real.missing_names; creates && left > 1 && folder.starts_with('/'); --left) {
    folder = folder.substr(0, folder.rfind('/'));
    add({"mkdir", "mkdirat"}, folder);
  }
  if (use == FileUse::make_folder) add({"mkdir", "mkdirat"}, real.path);
  if (use == FileUse::make_link) add({"symlink", "symlinkat"}, real.path);

  // Which of several calls a command uses depends on its C library, so a rule on any is met.
  const bool opens = use == FileUse::read || use == FileUse::list || use == FileUse::write;
  const uint64_t flags = creates                ? O_WRONLY | O_CREAT | O_TRUNC
                         : use == FileUse::list ? O_RDONLY | O_DIRECTORY
                                                : O_RDONLY;
  if (opens) add({"open", "openat"}, real.path, flags);
  const bool exists = creates || real.missing_names == 0;
  if (exists || use == FileUse::list) {
    add({"stat", "lstat", "fstat", "newfstatat", "statx"}, real.path);
  }
  const char* transfer = creates ? "write" : use == FileUse::list ? "getdents64" : "read";
  if (opens && exists) add({transfer, "close"}, real.path);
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
