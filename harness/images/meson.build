harness_sources += files(
  'apt.cpp',
  'archive_reader.cpp',
  'base_image.cpp',
  'build.cpp',
  'catalog.cpp',
  'dockerfile.cpp',
  'erofs.cpp',
  'file_tree.cpp',
  'image.cpp',
  'image_archive.cpp',
  'image_folder.cpp',
  'image_name.cpp',
  'kernel.cpp',
  'oci.cpp',
  'oci_json.cpp',
  'pull.cpp',
)
harness_sources += embed.process('finish_base.sh')
