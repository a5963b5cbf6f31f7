unit_sources += files(
  'dockerfile_test.cpp',
  'image_name_test.cpp',
  'layers_test.cpp',
  'store_test.cpp',
)
