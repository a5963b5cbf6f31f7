// The symbolic links of a guest's file system, as far as the host knows them.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "recorder/model/episode.h"
#include "recorder/model/step.h"

namespace reprise {

class Store;

class Links {
 public:
  using Targets = std::map<std::string, std::string, std::less<>>;  // by each link's real path
  using Paths = std::set<std::string, std::less<>>;

  Links() = default;
  // From the form of EpisodeHeader::image_links.
  explicit Links(std::string_view list);

  void apply(std::span<const FileChange> changes);

  const Targets& targets() const { return targets_; }

  // Where an absolute path leads. It need not exist. The links on the way are added to `passed`.
  std::string resolve(std::string_view path, Paths* passed = nullptr) const;

  // The same, but a link at its end is not followed.
  std::string resolve_folder(std::string_view path) const;

 private:
  Targets targets_;
};

// For EpisodeHeader::image_links. Throws DamagedData and HostError.
std::string list_image_links(const Store& store, const Sha256& image);

// From the header or, if that has no list, from the image. None if the store, which may be null,
// does not have that.
std::optional<Links> image_links(const Store* store, const EpisodeHeader& header);

}  // namespace reprise
