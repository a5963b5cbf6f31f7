recorder_sources += files()
