cache_libraries = [dependency('libxxhash')]
cache_lib = static_library('cache', 'cache.c', 'entry.c', 'folder.c', 'upkeep.c',
                           dependencies: [util_dep, cache_libraries])
cache_dep = declare_dependency(link_with: cache_lib, dependencies: [util_dep, cache_libraries])
