harness_sources += files(
  'apt.cpp',
  'archive_reader.cpp',
  'base_image.cpp',
  'catalog.cpp',
  'erofs.cpp',
  'file_tree.cpp',
  'image.cpp',
  'kernel.cpp',
  'oci.cpp',
)
harness_sources += embed.process('finish_base.sh')
