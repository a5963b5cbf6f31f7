replay_sources += files(
  'query.cpp',
  'row_printer.cpp',
  'syscall_columns.cpp',
  'syscall_listing.cpp',
  'syscall_table.cpp',
)
