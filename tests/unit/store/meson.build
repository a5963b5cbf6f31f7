unit_sources += files(
  'damage_test.cpp',
  'dockerfile_test.cpp',
  'gc_test.cpp',
  'image_name_test.cpp',
  'layers_test.cpp',
  'store_test.cpp',
  'whole_files_test.cpp',
)
