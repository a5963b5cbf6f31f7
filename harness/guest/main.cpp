// The guest daemon: process 1 of a machine or a container, which answers the requests of
// protocol.capnp.

#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <optional>
#include <utility>

#include "harness/guest/changes.h"
#include "harness/guest/job.h"
#include "harness/guest/podman/descriptors.h"
#include "harness/guest/podman/podman.h"
#include "harness/guest/vm/vm.h"
#include "recorder/codec/file_change.h"

namespace reprise::guest {
namespace {

constexpr size_t changes_page_bytes = 1 * mib;

// The daemon once it has booted.
class Episode {
 public:
  Episode(Platform& platform, Layers layers)
      : platform_(platform), tunnel_(platform), tracker_(std::move(layers)) {}

  void answer(wire::Request::Reader request, wire::Report::Builder report) {
    tunnel_.receive(request);
    switch (request.which()) {
      case wire::Request::BEGIN:
        platform_.begin(request.getBegin());
        break;
      case wire::Request::START:
        job_.emplace(platform_, tunnel_, request.getStart(), changes_.files)
            .run(report.initProgress());
        break;
      case wire::Request::INPUT:
        running_job().supply(request.getInput());
        running_job().run(report.initProgress());
        break;
      case wire::Request::CANCEL: {
        Job& job = running_job();
        job.cancel(as_enum(request.getCancel(), Ending::stopped));
        job.run(report.initProgress());
        break;
      }
      case wire::Request::RESUME:
        if (request.hasTyping()) running_job().type(request.getTyping());
        running_job().run(report.initProgress());
        break;
      case wire::Request::LIST_CHANGES:
        list_changes(report.initChanges());
        break;
      case wire::Request::OPEN_VERIFIER:
        platform_.open_verifier();
        break;
      default:
        throw DamagedData("the request is not one that this daemon knows");
    }
    if (job_ && job_->finished()) job_.reset();
  }

 private:
  Job& running_job() {
    if (!job_) throw DamagedData("no command is running");
    return *job_;
  }

  void list_changes(wire::Changes::Builder page) {
    if (unsent_changes_.empty()) {
      changes_ = tracker_.take();
      platform_.hide_verifier_folders(changes_.files);
      unsent_changes_ = changes_.files;
    }
    size_t count = 0;
    for (size_t bytes = 0; count < unsent_changes_.size() && bytes < changes_page_bytes; ++count) {
      const FileChange& file = unsent_changes_[count];
      bytes += sizeof file + file.path.size() + (file.content ? file.content->size() : 0) +
               (file.original ? file.original->size() : 0);
    }
    for (auto out : page.initFiles(count)) {
      write_file_change(out, unsent_changes_.front());
      unsent_changes_ = unsent_changes_.subspan(1);
    }
    page.setMore(!unsent_changes_.empty());
    page.setTruncated(changes_.truncated);
    // What the set-up made is for the agent to find out.
    if (unsent_changes_.empty() && std::exchange(setting_up_, false)) changes_ = {};
  }

  Platform& platform_;
  Tunnel tunnel_;
  ChangeTracker tracker_;
  ChangeList changes_;
  std::span<const FileChange> unsent_changes_;
  bool setting_up_ = true;
  std::optional<Job> job_;
};

std::string answer(std::string_view message, Platform& platform, std::optional<Episode>& episode) {
  return write_message<wire::Report>([&](wire::Report::Builder report) {
    try {
      read_message<wire::Request>(message, [&](wire::Request::Reader request) {
        if (episode) {
          episode->answer(request, report);
        } else {
          episode.emplace(platform, platform.boot(request.getBoot(), report.initBooted()));
        }
      });
    } catch (const std::exception& error) {
      report.setFailure(error.what());
    }
  });
}

[[noreturn]] void serve(Platform& platform) {
  std::optional<Episode> episode;
  std::string report =
      write_message<wire::Report>([](wire::Report::Builder out) { out.setDone(); });
  while (true) report = answer(platform.exchange(report), platform, episode);
}

[[noreturn]] void start(std::string_view argument) {
  // It mounts over, and kills, whatever it can see.
  if (::getpid() != 1) throw HostError("the daemon runs only as process 1 of a guest");
  ::umask(022);
  std::signal(SIGPIPE, SIG_IGN);
  ::prctl(PR_SET_NAME, "reprise");
  // With this, not even root can look into the daemon, or its children before they call execve.
  ::prctl(PR_SET_DUMPABLE, 0);
  serve(*(argument == container_argument ? take_over_container()
                                         : take_over_machine(argument == "kvm")));
}

}  // namespace
}  // namespace reprise::guest

int main(int argc, char** argv) {
  try {
    // The kernel passes on the options that it does not know, ahead of ours.
    reprise::guest::start(argv[argc - 1]);
  } catch (const std::exception& error) {
    // In a machine it goes to the console, and the kernel panics.
    std::fprintf(stderr, "reprise: %s\n", error.what());
    return 1;
  }
}
