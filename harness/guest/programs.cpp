#include "harness/guest/programs.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <filesystem>

#include "harness/guest/bundle.h"
#include "harness/guest/identity.h"
#include "harness/guest/listings.h"
#include "harness/guest/named_file.h"
#include "harness/guest/root.h"
#include "harness/guest/terminal.h"
#include "recorder/codec/message.h"
#include "recorder/system/descriptor.h"

namespace reprise::guest {
namespace {

namespace fs = std::filesystem;
using Program = wire::Command::Program;

// As a shell has them.
constexpr int failed = 1;
constexpr int no_such_file = 2;
constexpr int cannot_run = 126;
constexpr int not_found = 127;

constexpr size_t max_exec_argument_bytes = 128 * kib - 1;  // the kernel's MAX_ARG_STRLEN

int fail(int status, const std::string& message) {
  std::fprintf(stderr, "reprise: %s\n", message.c_str());
  return status;
}

void copy_all(int from, int to) {
  std::vector<char> buffer(256 * kib);
  while (const size_t count = read_some(from, buffer)) write_all(to, {buffer.data(), count});
}

// Without a command, it is interactive.
int run_shell(std::optional<std::string> command, std::vector<std::string> environment,
              const std::string& home) {
  const auto* shell =
      std::ranges::find_if(shells, [](const char* path) { return ::access(path, X_OK) == 0; });
  if (shell == shells.end()) return fail(not_found, "there is no shell: neither bash nor /bin/sh");

  if (command && command->size() > max_exec_argument_bytes) {
    const int script = checked(::memfd_create("command", 0), "store the command");
    write_all(script, *command);
    command = ". /proc/self/fd/" + std::to_string(script);
  }
  if (std::ranges::none_of(environment,
                           [](const auto& entry) { return entry.starts_with("HOME="); })) {
    environment.push_back("HOME=" + home);
  }
  std::vector<char*> pointers(environment.size() + 1);
  std::ranges::transform(environment, pointers.begin(), [](auto& entry) { return entry.data(); });

  // The shell would take a leading sign for the start of its own options.
  if (command && command->find_first_of("-+") == 0) command->insert(0, " ");
  const std::array<const char*, 4> arguments{std::strrchr(*shell, '/') + 1, command ? "-c" : "-i",
                                             command ? command->c_str() : nullptr};
  ::execve(*shell, const_cast<char**>(arguments.data()), pointers.data());
  return fail(cannot_run, std::string("cannot run ") + *shell + ": " + errno_text());
}

void print_file(const NamedFile& named, const fs::path& path) {
  const Descriptor file = named.open(O_RDONLY);
  if (fs::is_directory(path_through(file))) {
    throw fs::filesystem_error("read", path, std::make_error_code(std::errc::is_a_directory));
  }
  copy_all(file.get(), STDOUT_FILENO);
}

// A folder that is there is left as it is, and so is a link to one. Anything else is replaced.
//
// For the verifier a link is replaced too, since it could lead to where the agent can reach. And a
// folder becomes root's: its owner could open it whatever the verifier does to its mode.
int place(const fs::path& path, uint32_t mode, bool as_verifier) {
  if (path.has_parent_path()) fs::create_directories(path.parent_path());
  const fs::file_status present = as_verifier ? fs::symlink_status(path) : fs::status(path);
  const fs::perms permissions = static_cast<fs::perms>(mode) & fs::perms::mask;
  if (S_ISDIR(mode) && fs::is_directory(present)) {
    if (!as_verifier) return 0;
    checked(::lchown(path.c_str(), 0, 0), "take over " + path.string());
    fs::permissions(path, permissions);
    return 0;
  }
  fs::remove_all(path);
  if (S_ISLNK(mode)) {
    fs::create_symlink(read_to_end(STDIN_FILENO), path);
    return 0;
  }
  if (S_ISDIR(mode)) {
    fs::create_directory(path);
  } else {
    copy_all(STDIN_FILENO, open_file(path, O_WRONLY | O_CREAT | O_TRUNC).get());
  }
  fs::permissions(path, permissions);
  return 0;
}

int print(const std::string& text) {
  write_all(STDOUT_FILENO, text);
  return 0;
}

int use_file(Program program, const fs::path& path, const Descriptor& path_socket) try {
  const bool lists = program == Program::LIST_DIRECTORY;
  const NamedFile file(lists && path.empty() ? "." : path, path_socket);
  if (lists) return print(list_directory(path_through(file.open(O_RDONLY | O_DIRECTORY))));
  if (program == Program::READ_FILE) {
    print_file(file, path);
  } else {
    copy_all(STDIN_FILENO, file.overwrite().get());
  }
  return 0;
} catch (const fs::filesystem_error& error) {
  const bool is_absent =
      program == Program::READ_FILE && error.code() == std::errc::no_such_file_or_directory;
  return fail(is_absent ? no_such_file : failed, path.string() + ": " + error.code().message());
}

// Done as root, as container runtimes do it: the user need not be able to reach the folder.
void enter_folder(const Invocation& invocation) {
  if (::chdir(invocation.cwd.c_str()) == 0) return;
  const std::string problem = "cannot change to " + invocation.cwd + ": " + errno_text();
  if (!invocation.cwd_is_default) throw InputError(problem);
  std::fprintf(stderr, "reprise: %s; starting in /\n", problem.c_str());
}

int dispatch(const Invocation& invocation, const std::string& home,
             std::span<const FileChange> last_changes, const Descriptor& path_socket) {
  const std::string& argument = invocation.argument;
  switch (invocation.program) {
    case Program::SHELL:
      return run_shell(argument, invocation.environment, home);
    case Program::WRITE_FILE:
    case Program::READ_FILE:
    case Program::LIST_DIRECTORY:
      return use_file(invocation.program, argument, path_socket);
    case Program::PLACE:
      return place(argument, invocation.mode, invocation.as_verifier);
    case Program::REMOVE:
      fs::remove_all(argument);
      return 0;
    case Program::LIST_PROCESSES:
      return print(list_processes());
    case Program::LIST_PORTS:
      return print(list_ports());
    case Program::LIST_CHANGES:
      return print(list_changes(last_changes));
    case Program::REFUSE:
      return fail(cannot_run, argument);
    case Program::TERMINAL:
      take_terminal();
      return run_shell(std::nullopt, invocation.environment, home);
    case Program::BUNDLE:
      print_bundle(argument);
      return 0;
    case Program::WAIT:
      break;
  }
  return fail(cannot_run, "the daemon has no such program");
}

}  // namespace

Invocation::Invocation(wire::Command::Reader command)
    : program(command.getProgram()),
      argument(as_string(command.getArgument())),
      mode(command.getMode()),
      as_verifier(command.getAsVerifier()),
      cwd(as_string(command.getCwd())),
      cwd_is_default(command.getCwdIsDefault()),
      user(as_string(command.getUser())) {
  for (const auto entry : command.getEnvironment()) environment.push_back(as_string(entry));
}

bool Invocation::names_file() const {
  return program == Program::READ_FILE || program == Program::WRITE_FILE ||
         program == Program::LIST_DIRECTORY;
}

int run_program(const Invocation& invocation, std::span<const FileChange> last_changes,
                const Descriptor& path_socket) {
  ::setsid();
  std::signal(SIGPIPE, SIG_DFL);
  drop_privileges();
  try {
    enter_folder(invocation);
    return dispatch(invocation, become_user(invocation.user), last_changes, path_socket);
  } catch (const InputError& error) {
    return fail(cannot_run, error.what());
  } catch (const fs::filesystem_error& error) {
    return fail(failed, error.path1().string() + ": " + error.code().message());
  } catch (const HostError& error) {
    return fail(failed, error.what());
  }
}

}  // namespace reprise::guest
