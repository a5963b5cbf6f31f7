recorder_sources += files('sha256.cpp', 'text.cpp')
