recorder_sources += files(
  'database.cpp',
  'destination.cpp',
  'format.cpp',
  'http_codec.cpp',
  'index.cpp',
  'model_decoding.cpp',
  'model_encoding.cpp',
  'process_index.cpp',
  'reader.cpp',
  'record.cpp',
  'syscall_cursor.cpp',
  'tally.cpp',
  'verify.cpp',
  'writer.cpp',
)
recorder_sources += embed.process('format_1.sql', 'format_2.sql', 'schema.sql')
