#include "harness/images/image.h"

#include "harness/images/base_image.h"
#include "harness/images/catalog.h"
#include "recorder/system/errors.h"

namespace reprise {

Image obtain_image(const Store& store, const ImageSource& source, const Notify& notify) {
  if (!source.build_context.empty() || source.name != base_image_name) {
    throw InputError("the only image is " + std::string(base_image_name));
  }
  const Catalog catalog(store, notify);
  return catalog.describe(source.name, catalog.find_or_make(source.name, [&] {
    return build_base_image(store, notify);
  }));
}

}  // namespace reprise
