harness_sources = []
harness_needs = [recorder, json, libarchive, threads]

subdir('host')
subdir('store')
subdir('images')
subdir('scenario')
subdir('agents')

harness = declare_dependency(
  link_with: static_library('harness', harness_sources, dependencies: harness_needs),
  dependencies: harness_needs,
)
