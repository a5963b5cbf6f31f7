sources = files(
  'api_keys.cpp',
  'cancellation.cpp',
  'confinement.cpp',
  'http_client.cpp',
  'json.cpp',
  'line_buffer.cpp',
  'process.cpp',
  'quantities.cpp',
  'ssh_signature.cpp',
  'toml_table.cpp',
)
needs += [dependency('libcurl'), dependency('tomlplusplus', include_type: 'system'), json, re2, threads]
