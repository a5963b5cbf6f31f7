#include "harness/store/images/image_archive.h"

#include <fmt/format.h>
#include <unistd.h>

#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "harness/host/json.h"
#include "harness/store/images/archive_reader.h"
#include "harness/store/images/catalog.h"
#include "harness/store/images/image_name.h"
#include "harness/store/images/oci_json.h"
#include "recorder/codec/text.h"
#include "recorder/system/errors.h"

namespace reprise {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

constexpr size_t max_members = 20'000;
constexpr int max_indirections = 8;  // of links, and of indexes within indexes

struct ArchivedImage {
  OciImage image;
  std::set<std::string> names;
};

// An archive's members, unpacked under numbers so that no name in it becomes a path on the host.
class Members {
 public:
  Members(const fs::path& archive, const fs::path& folder, const Cancellation& cancellation) {
    ArchiveReader reader = ArchiveReader::tar(archive, cancellation);
    for (size_t index = 0; archive_entry* member = reader.next(); ++index) {
      if (index >= max_members) {
        throw DamagedData("it has over 20,000 members, so it is not an archive of images");
      }
      const fs::path name = rooted(path_of(member));
      if (const char* original = archive_entry_hardlink(member)) {
        links_[name] = rooted(original);
      } else if (const char* target = archive_entry_symlink(member)) {
        links_[name] = rooted(name.parent_path() / target);
      } else if (archive_entry_filetype(member) == AE_IFREG) {
        reader.save(files_[name] = folder / std::to_string(index));
      }
    }
  }

  bool has(const fs::path& name) const { return files_.contains(rooted(name)); }

  // Docker writes a layer that several images share once, and links to it.
  fs::path file(const fs::path& name) const {
    fs::path place = rooted(name);
    for (int hop = 0; hop < max_indirections && links_.contains(place); ++hop) {
      place = links_.at(place);
    }
    if (!files_.contains(place)) throw DamagedData(printable_line(name.native()) + " is missing");
    return files_.at(place);
  }

 private:
  static fs::path rooted(const fs::path& name) { return ("/" / name).lexically_normal(); }

  std::map<fs::path, fs::path> files_;
  std::map<fs::path, fs::path> links_;
};

std::vector<ArchivedImage> read_docker_archive(const Store& store, const Members& members,
                                               const Cancellation& cancellation) {
  std::vector<ArchivedImage> images;
  for (const Json& entry : read_json(members.file("manifest.json"))) {
    const fs::path config = string_in(entry, "Config");
    // The file is named by its hash, with or without ".json".
    const auto digest = Sha256::from_hex(config.stem().native());
    if (digest && *digest != Sha256::of_file(members.file(config))) {
      throw DamagedData("the configuration does not match its digest");
    }
    std::vector<fs::path> layers;
    for (const Json& layer : member(entry, "Layers")) {
      layers.push_back(members.file(layer.get<std::string>()));
    }
    images.push_back({store_image(store, members.file(config), layers, cancellation)});
    for (const Json& tag : member(entry, "RepoTags")) {
      images.back().names.insert(tag.get<std::string>());
    }
  }
  return images;
}

bool suits_guest(const Json& descriptor) {
  const Json& platform = member(descriptor, "platform");
  return platform.is_null() ||
         (string_in(platform, "os") == "linux" && string_in(platform, "architecture") == "amd64");
}

// Follows an index of platforms to the guest's manifest.
Json read_manifest(const Json& descriptor, const FindBlob& find_blob) {
  Json document = read_json(described_file(descriptor, find_blob));
  for (int depth = 0; depth < max_indirections && document.contains("manifests"); ++depth) {
    const Json& choices = member(document, "manifests");
    const auto choice = std::find_if(choices.begin(), choices.end(), suits_guest);
    if (choice == choices.end()) throw DamagedData("it holds no image for linux/amd64");
    document = read_json(described_file(*choice, find_blob));
  }
  return document;
}

std::set<std::string> annotated_names(const Json& descriptor) {
  for (const char* key : {"io.containerd.image.name", "org.opencontainers.image.ref.name"}) {
    const std::string name = string_in(member(descriptor, "annotations"), key);
    // The second is often only a tag, such as "latest".
    if (name.find_first_of("/:") != std::string::npos) return {name};
  }
  return {};
}

std::vector<ArchivedImage> read_oci_archive(const Store& store, const Members& members,
                                            const Cancellation& cancellation) {
  const FindBlob find_blob = [&](const Sha256& blob) {
    return members.file("blobs/sha256/" + blob.hex());
  };
  std::vector<ArchivedImage> images;
  const Json index = read_json(members.file("index.json"));
  for (const Json& descriptor : member(index, "manifests")) {
    if (!suits_guest(descriptor)) continue;
    images.push_back(
        {store_manifest(store, read_manifest(descriptor, find_blob), find_blob, cancellation),
         annotated_names(descriptor)});
  }
  return images;
}

std::vector<ArchivedImage> read_archive(const Store& store, const fs::path& archive,
                                        const Cancellation& cancellation) try {
  const Scratch work = store.scratch();
  const Members members(archive, work.path(), cancellation);
  if (members.has("manifest.json")) return read_docker_archive(store, members, cancellation);
  if (members.has("index.json")) return read_oci_archive(store, members, cancellation);
  throw DamagedData("it has neither the manifest.json of `docker save` nor OCI's index.json");
} catch (const Json::exception& error) {
  throw DamagedData(fmt::format("its manifest is malformed: {}", error.what()));
}

std::set<std::string> canonical_names(const std::set<std::string>& archived_names) {
  if (archived_names.empty()) throw InputError("an image has no name; --name gives it one");
  std::set<std::string> names;
  for (std::string_view archived : archived_names) {
    // podman and buildah put this before a name that has no registry.
    constexpr std::string_view local_prefix = "localhost/";
    if (archived.starts_with(local_prefix)) archived.remove_prefix(local_prefix.size());
    const std::string name = canonical_name(archived);
    if (name.starts_with(own_prefix)) {
      throw InputError(name + " is one of Reprise's own names; only --name can give it");
    }
    names.insert(name);
  }
  return names;
}

std::vector<Image> import_archive(const Store& store, const Import& request, const Caller& caller) {
  if (::access(request.archive.c_str(), R_OK) != 0) throw InputError(errno_text());
  if (fs::is_directory(request.archive)) throw InputError("it is a folder, not a tar file");
  const std::string given_name = request.name ? canonical_name(*request.name) : "";

  caller.progress("reading " + request.archive.string());
  std::vector<ArchivedImage> archived = read_archive(store, request.archive, caller.cancellation);
  if (archived.empty()) throw InputError("it holds no image for linux/amd64");

  const Catalog catalog(store, caller);
  for (ArchivedImage& entry : archived) {
    if (request.name && entry.image != archived.front().image) {
      throw InputError("it holds several images, so one --name cannot serve");
    }
    entry.names = request.name ? std::set{given_name} : canonical_names(entry.names);
    if (request.replace) continue;
    for (const std::string& name : entry.names) catalog.check_free(name, entry.image);
  }

  if (request.name) archived.resize(1);
  std::vector<Image> images;
  for (const ArchivedImage& entry : archived) {
    const StoredImage stored = catalog.make_root(entry.image);
    for (const std::string& name : entry.names) {
      catalog.set_name(name, stored);
      images.push_back(catalog.describe(name, stored));
    }
  }
  return images;
}

}  // namespace

std::vector<Image> import_images(const Store& store, const Import& request,
                                 const Caller& caller) try {
  return import_archive(store, request, caller);
} catch (const DamagedData& error) {
  throw InputError(request.archive.string() + ": " + error.what());
} catch (const InputError& error) {
  throw InputError(request.archive.string() + ": " + error.what());
}

}  // namespace reprise
