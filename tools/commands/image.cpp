// `reprise image`: builds and lists the store's images.

#include <nlohmann/json.hpp>

#include "harness/host/interrupt.h"
#include "harness/host/quantities.h"
#include "harness/images/catalog.h"
#include "harness/images/kernel.h"
#include "tools/cli/terminal.h"
#include "tools/commands/commands.h"

namespace reprise {
namespace {

using Json = nlohmann::ordered_json;

struct ImageOptions {
  bool json = false;
};

uint64_t size_bytes(const Store& store, const Image& image) {
  return std::filesystem::file_size(store.blob(image.root, "image"));
}

Json to_json(const Store& store, const Image& image) {
  return {
      {"name", image.name}, {"root", image.root.hex()}, {"size_bytes", size_bytes(store, image)},
      {"user", image.user}, {"workdir", image.workdir}, {"env", image.env}};
}

void print_images(const Store& store, const std::vector<Image>& images) {
  constexpr size_t shown_digits = 12;
  std::vector<std::vector<std::string>> rows{{"name", "root", "size"}};
  for (const Image& image : images) {
    rows.push_back({image.name, image.root.hex().substr(0, shown_digits),
                    format_size(size_bytes(store, image))});
  }
  print_table(rows);
}

ExitStatus list(const ImageOptions& options) {
  const Store store(Store::default_root());
  const Notify notify = notify_on_stderr();
  const Catalog catalog(store, notify);
  std::vector<Image> images;
  for (const std::string& name : catalog.names()) {
    if (const auto image = catalog.find(name)) images.push_back(catalog.describe(name, *image));
  }
  if (options.json) {
    Json all = Json::array();
    for (const Image& image : images) all.push_back(to_json(store, image));
    print_json({{"images", all}});
  } else {
    print_images(store, images);
  }
  return ExitStatus::done;
}

ExitStatus build(const ImageOptions& options) {
  catch_interrupts();
  const Store store(Store::default_root());
  const Notify notify = notify_on_stderr();
  obtain_kernel(store, notify);
  const Image image = obtain_image(store, {}, notify);
  if (options.json) {
    print_json(to_json(store, image));
  } else {
    print_images(store, {image});
  }
  return ExitStatus::done;
}

}  // namespace

void declare_image(Command& reprise) {
  Command image = reprise.subcommand("image", "Build and list images");

  Command list_command = image.subcommand("list", "List the images in the store");
  list_command.flag("--json", list_command.runs(list).json, "Print JSON");

  Command build_command = image.subcommand("build", "Build the base image and fetch the kernel");
  build_command.flag("--json", build_command.runs(build).json, "Print JSON");
}

}  // namespace reprise
