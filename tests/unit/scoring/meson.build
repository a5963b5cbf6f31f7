unit_sources += files('comparison_test.cpp', 'statistics_test.cpp', 'table_test.cpp')
