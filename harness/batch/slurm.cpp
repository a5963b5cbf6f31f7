#include "harness/batch/slurm.h"

#include <fmt/format.h>
#include <unistd.h>

#include "harness/host/process.h"
#include "recorder/codec/typed_text.h"
#include "recorder/system/errors.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;

std::string replace_letter(std::string_view text, char letter, std::string_view replacement) {
  std::string replaced;
  for (const char& next : text) {
    replaced += next == letter ? replacement : std::string_view(&next, 1);
  }
  return replaced;
}

std::string job_script(const JobArray& array) {
  std::string script = "#!/bin/sh\nexec";
  std::vector<std::string> words = array.command;
  for (const auto& [name, values] : array.options) {
    for (const std::string& value : values) {
      // Only in this form does a flag take a value, and only in the other is an empty value one.
      words.push_back(value.empty() ? name : fmt::format("{}={}", name, value));
      if (value.empty()) words.emplace_back();
    }
  }
  for (const std::string& word : words) {
    script += fmt::format(" '{}'", replace_letter(word, '\'', R"('\'')"));
  }
  return script + fmt::format(" --shard \"$SLURM_ARRAY_TASK_ID/{}\"\n", array.jobs);
}

std::vector<std::string> sbatch_arguments(const JobArray& array) {
  const std::string logs = replace_letter(fs::absolute(array.log_folder).string(), '%', "%%");
  std::vector<std::string> arguments{
      "sbatch",
      "--parsable",
      "--job-name=reprise",
      fmt::format("--array=0-{}", array.jobs - 1),
      fmt::format("--cpus-per-task={}", array.cores),
      fmt::format("--mem={}M", round_up(array.memory_bytes, mib) / mib),
      fmt::format("--output={}/%A_%a.log", logs)};
  arguments.insert(arguments.end(), array.sbatch_options.begin(), array.sbatch_options.end());
  return arguments;
}

}  // namespace

uint64_t submit(const JobArray& array, const Caller& caller) {
  if (!find_program("sbatch")) throw HostError("--slurm needs sbatch, which is not on PATH");
  fs::create_directories(array.log_folder);
  const Descriptor script = make_memory_file("job");
  write_all(script.get(), job_script(array));
  checked(::lseek(script.get(), 0, SEEK_SET), "rewind the job's script");

  // It prints ID or ID;CLUSTER, among its warnings.
  uint64_t job = 0;
  const auto read_line = [&](std::string_view line) {
    if (const auto number = number_from<uint64_t>(line.substr(0, line.find(';')))) {
      job = *number;
    } else {
      caller.note(line);
    }
  };
  run_program({.arguments = sbatch_arguments(array), .descriptors = {{STDIN_FILENO, script.get()}}},
              caller.cancellation, read_line);
  if (job == 0) throw HostError("sbatch named no job");
  return job;
}

}  // namespace reprise
