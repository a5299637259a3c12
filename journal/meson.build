journal_lib = static_library('journal', 'calls.c', 'read.c', 'ticks.c', 'write.c', dependencies: util_dep)
journal_dep = declare_dependency(link_with: journal_lib, dependencies: util_dep)
