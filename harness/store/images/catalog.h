// The images that a store holds, by canonical name.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "harness/store/entries.h"
#include "harness/store/images/image.h"
#include "harness/store/images/oci.h"

namespace reprise {

// An image in both its forms: layers to build on, and the root that a guest mounts.
struct StoredImage {
  Sha256 root;
  OciImage oci;
};

struct ImageEntries {
  std::string name;
  Entry reference;
  std::vector<Entry> blobs;  // the root comes first
};

// What each name stands for, whether the store still has it or not. This holds none of it.
std::vector<ImageEntries> image_entries(const Store& store);

class Catalog {
 public:
  Catalog(const Store& store, const Caller& caller) : store_(store), caller_(caller) {}

  // An image that has lost a blob counts as absent.
  std::optional<StoredImage> find(const std::string& name) const;
  std::vector<std::string> names() const;

  // The image of this name, made once if there is none.
  StoredImage find_or_make(const std::string& name, const std::function<OciImage()>& make) const;

  StoredImage make_root(const OciImage& image) const;

  // Throws InputError if a different image has this name.
  void check_free(const std::string& name, const OciImage& image) const;
  void set_name(const std::string& name, const StoredImage& image) const;
  // The blobs stay, since traces name them.
  void remove_name(const std::string& name) const;

  Image describe(const std::string& name, const StoredImage& image) const;

 private:
  std::optional<StoredImage> parse(const std::string& reference) const;

  const Store& store_;
  const Caller& caller_;
};

}  // namespace reprise
