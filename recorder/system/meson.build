portable_sources += files('descriptor.cpp', 'files.cpp', 'relay.cpp')
recorder_sources += files('whole_files.cpp')
