harness_sources += files()
