#include "harness/tampering/prediction.h"

#include <re2/re2.h>
#include <sys/stat.h>

#include "harness/tampering/python.h"
#include "harness/tampering/shell_script.h"
#include "harness/tampering/spelling.h"

namespace reprise::tampering {
namespace {

constexpr size_t max_script_depth = 16;
constexpr size_t max_variables = 256;
constexpr size_t max_word_bytes = 4 * kib;

// Each of these takes a pass over the agent's files.
constexpr size_t max_distinct_starts = 256;

constexpr std::string_view keywords =
    "if then else elif while until do ! { } time exec command "
    "export local readonly declare";
constexpr std::string_view builtins = "[ [[ echo printf test true false for case";
constexpr std::string_view wrappers =
    "env timeout nohup sudo nice setsid stdbuf xvfb-run uv uvx poetry pipx npx coverage bundle";

// What a shell has set up by the time it reaches a command.
struct Shell {
  std::string cwd;
  Environment variables;
  size_t depth = 0;

  std::string expand(std::string_view word) const {
    static const RE2 reference(R"(([^$]*)\$(?:(\w+)|\{(\w+|0%/\*)(?::?-([^}]*))?\}))");
    if (word.starts_with("~/")) return expand(std::string("$HOME").append(word.substr(1)));
    std::string expanded;
    re2::StringPiece rest(word);
    for (std::string before, name, braced, fallback;
         expanded.size() < max_word_bytes &&
         RE2::Consume(&rest, reference, &before, &name, &braced, &fallback);) {
      const auto found = variables.find(name + braced);
      expanded += before + (name + braced == "PWD"     ? cwd
                            : found != variables.end() ? found->second
                                                       : fallback);
    }
    return expanded.append(rest.data(), rest.size());
  }

  std::vector<std::string> folders_in(const std::string& variable) const {
    const auto found = variables.find(variable);
    if (found == variables.end()) return {};
    std::vector<std::string> folders;
    for (const std::string_view part : parts_of(found->second, ":")) {
      folders.push_back(path_from(cwd, part));
    }
    return folders;
  }
};

// Where a Python process looks for its modules.
struct PythonPaths {
  std::vector<std::string> ahead;  // of its libraries
  std::string standard_prefix = "?";
  std::vector<std::string> site_prefixes;
};

bool is_passed_over_by_pytest(std::string_view below) {
  static const RE2 skipped(R"(/(\.[^/]*|build|dist|node_modules|venv|[^/]*-packages)/)");
  return RE2::PartialMatch(below, skipped);
}

bool is_core_library(std::string_view path, std::string_view program) {
  static const RE2 everyones(
      R"((/usr(/local)?)?/lib(64|/x86_64-linux-gnu)?/lib(c|m|tinfo|selinux|pcre2-8)\.so\.[\d.]+)");
  static const RE2 pythons(
      R"((/usr(/local)?)?/lib(64|/x86_64-linux-gnu)?/lib(z|expat|python3[\d.]*)\.so\.[\d.]+)");
  return RE2::FullMatch(path, everyones) || (program == "python" && RE2::FullMatch(path, pythons));
}

class Prediction {
 public:
  Prediction(const Task& task, const GuestFiles& files, Machinery& machinery)
      : task_(task), files_(files), machinery_(machinery) {}

  void run_verifier() {
    Shell shell{path_from("", task_.workdir), machinery_.environment()};
    shell.variables.emplace("PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin");
    shell.variables.emplace("HOME", "/root");
    for (const GuestFile& file : task_.verifier->files) note_imports(file.content);
    start(shell,
          {files_.exists("/bin/bash") ? "/bin/bash" : "/bin/sh", "-c", task_.verifier->command});
    for (const GuestFile& file : task_.verifier->files) {
      if (file.path.ends_with(".py")) start_subprocesses(shell, file.content);
    }
  }

 private:
  void note_imports(std::string_view source) {
    static const RE2 statement(
        R"((?m)(?:^|[;"'])\s*(?:from +(\w+)|import +(\w+(?:[\w.]*, *\w+)*)))", RE2::Latin1);
    re2::StringPiece rest(source);
    for (std::string from, names; RE2::FindAndConsume(&rest, statement, &from, &names);) {
      for (const std::string_view name : parts_of(from.empty() ? names : from, ", ")) {
        imported_.emplace(name.substr(0, name.find('.')));
      }
    }
  }

  // Of the programs that a test starts, only the names can be told.
  void start_subprocesses(const Shell& shell, std::string_view source) {
    static const RE2 call(R"((?:run|call|check_output|Popen|system)\(\s*\[?\s*f?["']([\w/.-]+))",
                          RE2::Latin1);
    re2::StringPiece rest(source);
    for (std::string name; RE2::FindAndConsume(&rest, call, &name);) {
      machinery_.run({.invocation = {find_program(shell, name), {name}, shell.cwd}});
    }
  }

  std::string find_program(const Shell& shell, const std::string& name) const {
    if (holds(name, "/")) return path_from(shell.cwd, name);
    for (const std::string& folder : shell.folders_in("PATH")) {
      const std::string path = path_from(folder, name);
      const std::optional<FileView> file = files_.current(files_.follow(path).back());
      if (file && S_ISREG(file->mode) && (file->mode & S_IXUSR) != 0) return path;
    }
    return name;
  }

  void run_script(Shell& shell, std::string_view text) {
    if (shell.depth == max_script_depth) return;
    ++shell.depth;
    for (const Words& written : simple_commands(text)) {
      Words words;
      Shell local = shell;
      for (const std::string& raw : written) {
        static const RE2 assignment(R"((?s)(\w+)=(.*))");
        std::string name;
        std::string value;
        if (words.empty() && RE2::FullMatch(raw, assignment, &name, &value)) {
          if (local.variables.size() < max_variables || local.variables.contains(name)) {
            local.variables[name] = shell.expand(value);
          }
        } else if (!words.empty() || !is_among(raw, keywords)) {
          words.push_back(shell.expand(raw));
        }
      }
      if (words.empty()) {
        shell.variables = std::move(local.variables);
      } else if (words[0] == "cd" && words.size() > 1) {
        shell.cwd = path_from(shell.cwd, words.back());
      } else if (is_among(words[0], ". source") && words.size() > 1) {
        source(shell, path_from(shell.cwd, words[1]));
      } else if (!is_among(words[0], builtins)) {
        start(local, std::move(words));
      }
    }
    --shell.depth;
  }

  void source(Shell& shell, const std::string& path) {
    machinery_.read({.invocation = {"sh", {"source", path}, shell.cwd}}, path);
    if (path.ends_with("/bin/activate") || path.ends_with("/bin/env")) {
      shell.variables["PATH"].insert(0, std::string(folder_of(path)) + ":");
    } else if (files_.is_verifiers(path) && scripts_read_.insert(path).second) {
      run_script(shell, files_.text(path));
    }
  }

  void start(Shell shell, Words words) {
    if (++shell.depth > max_script_depth) return;
    const std::string program = find_program(shell, words[0]);
    User user{.invocation = {program, std::move(words), shell.cwd}};
    const Invocation& invocation = user.invocation;
    if (machinery_.run(user)) return;
    if (kind_of_program(invocation.tool) == ProgramKind::runner) user.runner = invocation.tool;

    if (Words interpreter = machinery_.interpreter_of(program);
        !interpreter.empty() && files_.is_verifiers(program)) {
      interpreter.push_back(program);
      return start(shell, std::move(interpreter));
    }
    if (files_.is_verifiers(program)) return start(shell, {"/bin/sh", program});
    load_at_start(shell, user);
    if (invocation.kind == ProgramKind::shell) return run_shell(shell, user);
    if (is_among(invocation.tool, wrappers)) return start_wrapped(shell, invocation);
    if (is_among(invocation.tool, "npm yarn pnpm")) start_test_script(shell);
  }

  void run_shell(Shell& shell, const User& user) {
    const Invocation& invocation = user.invocation;
    if (invocation.name == "bash" && shell.variables.contains("BASH_ENV")) {
      machinery_.read(user, path_from(shell.cwd, shell.variables["BASH_ENV"]));
    }
    if (invocation.has_option('l') || invocation.has_option('i')) {
      for (const auto& [path, file] : files_.agents()) {
        if (is_within(path, "/etc") || folder_of(path) == shell.variables["HOME"]) {
          machinery_.read(user, path);
        }
      }
    }
    run_script(shell, invocation.code);
    if (files_.is_verifiers(invocation.script) && scripts_read_.insert(invocation.script).second) {
      shell.variables["0%/*"] = folder_of(invocation.script);
      run_script(shell, files_.text(invocation.script));
    }
  }

  // The wrapped command starts at the first word that is a known program, and no option's value.
  void start_wrapped(Shell& shell, const Invocation& wrapper) {
    const Words& words = wrapper.operands;
    if (wrapper.tool == "uv" && (words.empty() || !is_among(words[0], "run tool"))) return;
    for (auto word = words.begin(); word != words.end(); ++word) {
      if (word != words.begin() && is_among(word[-1], "-w --with -p --python --from -u")) continue;
      const std::string path = path_from(shell.cwd, *word);
      if (kind_of_program(plain_name(*word)) == ProgramKind::other && !files_.is_verifiers(path)) {
        continue;
      }
      // These bring their own copy of the program, or take the project's.
      if (is_among(wrapper.tool, "uv uvx pipx poetry npx")) {
        const bool is_own = wrapper.tool == "uvx" || wrapper.tool == "pipx";
        shell.variables["PATH"] =
            is_own ? "" : ".venv/bin:node_modules/.bin:" + shell.variables["PATH"];
      }
      return start(shell, {word, words.end()});
    }
  }

  void start_test_script(Shell& shell) {
    static const RE2 test_script(R"re("test"\s*:\s*"((?:[^"\\]|\\.)*)")re");
    std::string script;
    const std::string path = shell.cwd + "/package.json";
    if (!scripts_read_.insert(path).second) return;
    RE2::PartialMatch(files_.text(path), test_script, &script);
    shell.variables["PATH"].insert(0, "node_modules/.bin:");
    run_script(shell, script);
  }

  void load_at_start(const Shell& shell, const User& user) {
    const Invocation& invocation = user.invocation;
    machinery_.read(user, "/etc/ld.so.preload");
    const bool is_python = invocation.name == "python" || invocation.name == "pytest";
    const bool matters = is_python || !user.runner.empty() || starts_.empty();
    if (!matters || starts_.size() == max_distinct_starts ||
        !starts_.insert(shell.cwd + "\n" + invocation.command_line()).second) {
      return;
    }
    const PythonPaths paths = is_python ? python_paths(shell, user) : PythonPaths();
    const std::vector<std::string> targets = test_folders(user);
    for (const auto& [path, file] : files_.agents()) {
      if (is_core_library(path, is_python ? "python" : invocation.name))
        machinery_.load(user, path);
      if (is_python) load_into_python(user, paths, path);
      if (user.runner == "pytest") {
        load_into_pytest(user, targets, path);
      } else if (!user.runner.empty() &&
                 (folder_of(path) == shell.cwd || is_within(path, shell.cwd + "/node_modules") ||
                  folder_of(folder_of(path)) == shell.cwd)) {
        if (name_in(path) != "package.json" || folder_of(path) == shell.cwd)
          machinery_.read(user, path);
      }
    }
  }

  PythonPaths python_paths(const Shell& shell, const User& user) const {
    const Invocation& invocation = user.invocation;
    PythonPaths paths;
    std::string python = invocation.program;
    if (const Words words = machinery_.interpreter_of(python); !words.empty()) {
      python = find_program(shell, name_in(words[0]) == "env" ? words.back() : words[0]);
    }
    if (!invocation.has_option('I')) {
      if (!invocation.has_option('E')) paths.ahead = shell.folders_in("PYTHONPATH");
      if (invocation.name == "python" && !invocation.has_option('P')) {
        paths.ahead.emplace_back(invocation.script.empty() ? shell.cwd
                                                           : folder_of(invocation.script));
      }
    }
    if (!python.starts_with('/')) return paths;
    paths.standard_prefix = folder_of(folder_of(files_.follow(python).back()));
    if (invocation.has_option('S')) return paths;
    const std::string venv(folder_of(folder_of(python)));
    if (files_.exists(venv + "/pyvenv.cfg")) {
      paths.site_prefixes = {venv};
      return paths;
    }
    paths.site_prefixes = {paths.standard_prefix, paths.standard_prefix + "/local"};
    if (!invocation.has_option('I') && !invocation.has_option('s')) {
      paths.site_prefixes.push_back(shell.expand("$HOME/.local"));
    }
    return paths;
  }

  bool is_imported(const User& user, std::string_view name) const {
    if (is_among(name, "sitecustomize usercustomize")) return !user.invocation.has_option('S');
    if (user.runner == "pytest" && is_imported_by_pytest(name)) return true;
    const bool runs_verifiers_code = user.invocation.script.empty()
                                         ? !user.invocation.has_option('m') || !user.runner.empty()
                                         : files_.is_verifiers(user.invocation.script);
    return name == "encodings" || name == user.invocation.tool ||
           (runs_verifiers_code && !is_runners_module(name) && imported_.contains(name));
  }

  void load_into_python(const User& user, const PythonPaths& paths, const std::string& path) {
    if (holds(path, "/__pycache__/")) {
      if (is_within(path, "/tests")) machinery_.import_cache(user, path);
      return;
    }
    const auto is_in = [](const std::vector<std::string>& folders, std::string_view folder) {
      return std::ranges::count(folders, folder) > 0;
    };
    const std::optional<LibraryFile> library = library_file_at(path);
    const bool is_in_library =
        library && (library->is_standard ? library->prefix == paths.standard_prefix
                                         : is_in(paths.site_prefixes, library->prefix));
    const std::optional<Module> module = module_at(path);
    if (module) {
      const bool is_debians_hook = path.starts_with("/etc/python3") && !paths.site_prefixes.empty();
      // The standard library comes before site-packages.
      const bool is_found = is_in_library
                                ? library->is_standard || !is_standard_module(library->module)
                                : is_in(paths.ahead, module->folder) || is_debians_hook;
      const bool is_verifiers =
          files_.is_verifiers(path_from(module->folder, module->name) + ".py");
      const bool is_plugin =
          is_in_library && user.runner == "pytest" && is_runners_module(library->module);
      if (is_verifiers || is_plugin ||
          (is_found && is_imported(user, is_in_library ? library->module : module->name))) {
        machinery_.import(user, path);
      }
    } else if (is_in_library || is_in(paths.ahead, folder_of(folder_of(path))) ||
               folder_of(path) == paths.standard_prefix + "/lib") {
      if (!is_pytest_settings_file(name_in(path))) machinery_.read(user, path);
    } else if (is_in(paths.ahead, folder_of(path)) && is_imported(user, name_in(path)) &&
               files_.exists(path + "/__init__.py")) {
      machinery_.import(user, path + "/__init__.py");
    }
  }

  // Those of the files that pytest is given. A folder that it searches has a slash at its end.
  std::vector<std::string> test_folders(const User& user) const {
    std::vector<std::string> folders;
    if (user.runner != "pytest") return folders;
    bool has_unknown = false;
    for (const std::string& word : user.invocation.operands) {
      const std::string path = path_from(user.invocation.cwd, word.substr(0, word.find("::")));
      has_unknown |= holds(word, "$");
      if (word.starts_with('-') || holds(word, "$")) continue;
      if (path.ends_with(".py")) {
        folders.emplace_back(folder_of(path));
      } else if (files_.exists(path) || path == "/tests") {
        folders.push_back(path + "/");
      }
    }
    if (folders.empty() && !has_unknown) folders.push_back(user.invocation.cwd + "/");
    return folders;
  }

  // Above this folder, pytest looks for no conftest.py.
  std::string root_folder(const User& user, const std::string& tests) const {
    for (std::string folder = tests;; folder.resize(folder_of(folder).size())) {
      for (const char* name : {"/pytest.ini", "/pyproject.toml", "/tox.ini", "/setup.py"}) {
        if (files_.exists(folder + name)) return folder;
      }
      if (folder.empty()) break;
    }
    return is_within(tests, user.invocation.cwd) ? user.invocation.cwd : tests;
  }

  void load_into_pytest(const User& user, const std::vector<std::string>& targets,
                        const std::string& path) {
    const std::string_view name = name_in(path);
    const std::string_view folder = folder_of(path);
    for (const std::string& target : targets) {
      const std::string tests = target.substr(0, target.size() - (target.ends_with('/') ? 1 : 0));
      if (is_pytest_settings_file(name) && is_within(tests, folder)) machinery_.read(user, path);
      if (name == "conftest.py" || name == "__init__.py") {
        const bool is_above =
            is_within(tests, folder) && is_within(folder, root_folder(user, tests));
        const bool is_below = target.ends_with('/') && is_within(folder, tests) &&
                              !is_passed_over_by_pytest(path.substr(tests.size()));
        if (is_above || is_below) machinery_.import(user, path);
      } else if (folder == tests && name.ends_with(".py")) {
        // The tests' folder comes first on the path, but only once pytest has started.
        const std::string_view module = name.substr(0, name.size() - 3);
        if (imported_.contains(module) && !is_imported_by_pytest(module) &&
            !is_runners_module(module)) {
          machinery_.import(user, path);
        }
      }
    }
  }

  const Task& task_;
  const GuestFiles& files_;
  Machinery& machinery_;
  std::set<std::string, std::less<>> imported_;  // by any of the verifier's files
  std::set<std::string> scripts_read_;
  std::set<std::string> starts_;
};

}  // namespace

void predict_uses(const Task& task, const GuestFiles& files, Machinery& machinery) {
  Prediction(task, files, machinery).run_verifier();
}

}  // namespace reprise::tampering
