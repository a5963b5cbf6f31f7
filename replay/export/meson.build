replay_sources += files('arazzo.cpp', 'atif.cpp', 'har.cpp', 'perfetto.cpp', 'script.cpp', 'time_axis.cpp')
