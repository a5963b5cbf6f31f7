unit_sources += files('decoder_test.cpp', 'table_test.cpp')
