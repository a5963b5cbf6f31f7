unit_sources += files('corpus_test.cpp', 'downloads_test.cpp', 'files_test.cpp', 'settings_test.cpp')
