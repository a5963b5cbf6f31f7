replay_sources += files('arazzo.cpp', 'atif.cpp', 'har.cpp', 'output_file.cpp', 'perfetto.cpp', 'time_axis.cpp')
