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

void make_parents(const fs::path& path) {
  if (path.has_parent_path()) fs::create_directories(path.parent_path());
}

int write_input_to(const fs::path& path) {
  make_parents(path);
  copy_all(STDIN_FILENO, open_file(path, O_WRONLY | O_CREAT | O_TRUNC).get());
  return 0;
}

int print_file(const fs::path& path, bool names_file) {
  const Descriptor file(::open(path.c_str(), O_RDONLY));
  if (!file) {
    const int status = errno == ENOENT ? no_such_file : failed;
    return fail(status, "cannot open " + path.string() + ": " + errno_text());
  }
  if (fs::is_directory(path)) return fail(failed, path.string() + " is a folder");
  if (names_file) {
    const fs::path real = fs::read_symlink("/proc/self/fd/" + std::to_string(file.get()));
    std::fprintf(stderr, "reprise: this is %s\n", real.c_str());
  }
  copy_all(file.get(), STDOUT_FILENO);
  return 0;
}

// A folder that is there is left as it is. Anything else is replaced.
int place(const fs::path& path, uint32_t mode) {
  make_parents(path);
  if (S_ISDIR(mode) && fs::is_directory(path)) return 0;
  fs::remove_all(path);
  if (S_ISLNK(mode)) {
    fs::create_symlink(read_to_end(STDIN_FILENO), path);
    return 0;
  }
  if (S_ISDIR(mode)) {
    fs::create_directory(path);
  } else {
    write_input_to(path);
  }
  fs::permissions(path, static_cast<fs::perms>(mode) & fs::perms::mask);
  return 0;
}

int print(const std::string& text) {
  write_all(STDOUT_FILENO, text);
  return 0;
}

// Done as root, as container runtimes do it: the user need not be able to reach the folder.
void enter_folder(const Invocation& invocation) {
  if (::chdir(invocation.cwd.c_str()) == 0) return;
  const std::string problem = "cannot change to " + invocation.cwd + ": " + errno_text();
  if (!invocation.cwd_is_default) throw InputError(problem);
  std::fprintf(stderr, "reprise: %s; starting in /\n", problem.c_str());
}

int dispatch(const Invocation& invocation, const std::string& home,
             std::span<const FileChange> last_changes) {
  const std::string& argument = invocation.argument;
  switch (invocation.program) {
    case Program::SHELL:
      return run_shell(argument, invocation.environment, home);
    case Program::WRITE_FILE:
      return write_input_to(argument);
    case Program::READ_FILE:
      return print_file(argument, invocation.names_file);
    case Program::PLACE:
      return place(argument, invocation.mode);
    case Program::REMOVE:
      fs::remove_all(argument);
      return 0;
    case Program::LIST_DIRECTORY:
      return print(list_directory(argument));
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
      cwd(as_string(command.getCwd())),
      cwd_is_default(command.getCwdIsDefault()),
      names_file(command.getNamesFile()),
      user(as_string(command.getUser())) {
  for (const auto entry : command.getEnvironment()) environment.push_back(as_string(entry));
}

int run_program(const Invocation& invocation, std::span<const FileChange> last_changes) {
  ::setsid();
  std::signal(SIGPIPE, SIG_DFL);
  drop_privileges();
  try {
    enter_folder(invocation);
    return dispatch(invocation, become_user(invocation.user), last_changes);
  } catch (const InputError& error) {
    return fail(cannot_run, error.what());
  } catch (const fs::filesystem_error& error) {
    return fail(failed, error.path1().string() + ": " + error.code().message());
  } catch (const HostError& error) {
    return fail(failed, error.what());
  }
}

}  // namespace reprise::guest
