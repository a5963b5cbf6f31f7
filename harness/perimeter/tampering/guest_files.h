// The guest's files as the verifier finds them, and which of them are the agent's work.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "recorder/model/step.h"

namespace reprise::tampering {

struct FileView {
  uint32_t mode = 0;
  std::optional<std::string_view> content;  // of a link, its target
};

// What the image has at a path, with no link followed. What it returns has to stay valid.
using ImageLookup = std::function<std::optional<FileView>(std::string_view path)>;

struct AgentsFile {
  FileChange state;
  uint32_t step = 0;      // the last that changed what it holds
  bool is_new = true;     // the task had no file there
  bool is_listed = true;  // `state` is from a list of changes, and not from a syscall
};

class GuestFiles {
 public:
  using AgentsFiles = std::map<std::string, AgentsFile, std::less<>>;

  explicit GuestFiles(ImageLookup image) : image_(std::move(image)) {}

  // These come in the order of the episode.
  void add_set_up(std::span<const FileChange> changes);
  void add_agents(uint32_t step, std::span<const FileChange> changes, bool is_listed = true);
  void add_verifiers(const GuestFile& file);
  void add_copy(const std::string& path, AgentsFile source);

  // The verifier has replaced or removed it.
  void forget(std::string_view path);

  // Without those that hold again what the task gave them.
  const AgentsFiles& agents() const { return agents_; }
  const AgentsFile* agents(std::string_view path) const;

  bool is_verifiers(std::string_view path) const { return verifiers_.contains(path); }

  // Neither follows a link. The original is what the image and the set-up left.
  std::optional<FileView> current(std::string_view path) const;
  std::optional<FileView> original(std::string_view path) const;

  // The links that a path leads through, and last the place where it ends.
  std::vector<std::string> follow(std::string_view path) const;

  // With links followed. Empty if it is not known.
  std::string_view text(std::string_view path) const;
  bool exists(std::string_view path) const { return current(follow(path).back()).has_value(); }

 private:
  bool is_as_given(const FileChange& file) const;

  ImageLookup image_;
  std::map<std::string, FileChange, std::less<>> given_;  // where the image is not the original
  std::set<std::string, std::less<>> deleted_;            // by the agent
  std::map<std::string, FileView, std::less<>> verifiers_;
  AgentsFiles agents_;
};

}  // namespace reprise::tampering
