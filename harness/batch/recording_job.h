// A job that records one episode into a folder, as those of `batch` and of `rerun` do.
#pragma once

#include "harness/batch/pool.h"
#include "harness/episode/settings.h"
#include "recorder/trace/reader.h"

namespace reprise {

struct RecordingFiles {
  std::filesystem::path finished;
  std::filesystem::path partial;  // while it is recorded
  std::filesystem::path log;
};

// With its parents, unless it is there. Throws InputError if it cannot be written to.
void make_output_folder(const std::filesystem::path& path);

// None unless there is a trace that can be read, of an episode that was not aborted.
std::optional<TraceReader> open_if_finished(const std::filesystem::path& path);

// How an episode is to be run, as its worker gets it. No secret is in it: the worker finds those
// in its environment.
WorkData settings_data(const EpisodeSpec& spec, const Settings& settings);
std::pair<EpisodeSpec, Settings> settings_from_data(const WorkData& data);

// For the worker: an episode that was aborted is a failure of its order.
void throw_if_aborted(const Conclusion& conclusion);

class RecordingJob : public Job {
 public:
  // Keeps an episode that was sealed just before an earlier run was killed. The caller holds its
  // lock.
  bool rescue();

  Assignment assign() override;
  void hear(WorkerMessage message) override;
  std::optional<Failure> collect(const Failure& death) override;
  void clear_up(const Failure& failure) override;

 protected:
  RecordingJob(const Work& work, RecordingFiles files, const Settings& settings)
      : work_(work), files_(std::move(files)), signs_(settings.host.signing_key.has_value()) {}

  const RecordingFiles& files() const { return files_; }
  std::chrono::duration<double> wall() const { return reply_.wall; }

 private:
  // The worker also gets the path to write, as "output".
  virtual WorkData order() const = 0;

  // Whether a finished episode that an earlier run left is the one that this job would record.
  virtual bool is_wanted(const TraceReader& trace) const = 0;

  // The episode has its final name. If it lacks its signature it stands all the same.
  virtual void finished(bool rescued, const std::optional<Failure>& unsigned_because) = 0;

  void keep(const TraceReader& trace, bool rescued, const std::string& cause_if_unsigned);

  const Work& work_;
  RecordingFiles files_;
  bool signs_;
  WorkReply reply_;
};

}  // namespace reprise
