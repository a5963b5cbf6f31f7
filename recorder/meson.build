recorder_sources = []

subdir('system')
subdir('codec')
subdir('decoder')

recorder_needs = [capnp, crypto, fmt, sqlite, xxhash, zstd]
recorder = declare_dependency(
  link_with: static_library(
    'recorder',
    recorder_sources,
    include_directories: root,
    dependencies: recorder_needs,
  ),
  include_directories: root,
  dependencies: recorder_needs,
)
