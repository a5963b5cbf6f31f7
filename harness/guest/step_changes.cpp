#include "harness/guest/step_changes.h"

#include <utility>

#include "harness/guest/root.h"
#include "recorder/model/file_change_codec.h"

namespace reprise::guest {
namespace {

constexpr size_t changes_page_bytes = 1 * mib;

}  // namespace

void StepChanges::report(bool in_gap, wire::Changes::Builder page) {
  const std::vector<FileChange>& files = this_step_.files;
  if (sent_ == files.size()) look(in_gap);
  size_t end = sent_;
  for (size_t bytes = 0; end < files.size() && bytes < changes_page_bytes; ++end) {
    const FileChange& file = files[end];
    bytes += sizeof file + file.path.size() + (file.content ? file.content->size() : 0) +
             (file.original ? file.original->size() : 0);
  }
  for (auto out : page.initFiles(end - sent_)) write_file_change(out, files[sent_++]);
  page.setMore(sent_ < files.size());
  page.setTruncated(this_step_.truncated);
  if (in_gap || sent_ < files.size()) return;

  // What the set-up made is for the agent to find out.
  if (!std::exchange(setting_up_, false)) last_step_ = std::move(this_step_.files);
  this_step_ = {};
  sent_ = 0;
}

void StepChanges::look(bool in_gap) {
  ChangeList found = tracker_.take();
  if (verifier_is_open_) {
    std::erase_if(found.files, [](const FileChange& file) { return is_verifiers_own(file.path); });
    platform_.hide_tests(found.files);
  }
  for (FileChange& file : found.files) file.in_gap = in_gap;
  if (this_step_.files.empty()) {
    this_step_.files = std::move(found.files);
  } else {
    std::ranges::move(found.files, std::back_inserter(this_step_.files));
  }
  this_step_.truncated |= found.truncated;
}

}  // namespace reprise::guest
