portable_sources += files('page_tree.cpp', 'written_pages.cpp')
