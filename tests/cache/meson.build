test('cache', executable('cache_test', 'cache_test.c', dependencies: cache_dep, link_args: '-Wl,--wrap=write'),
     suite: suite, timeout: 120)

wrapped = []
foreach name : ['open64', 'openat64', 'mkdir', 'fchmod', 'fstat64', 'fstatat64', 'ftruncate64', 'futimens', 'renameat',
                'unlinkat', 'lseek64', 'read', 'write', 'fdopendir', 'readdir64']
  wrapped += '-Wl,--wrap=' + name
endforeach
test('failing file operations', executable('faults', 'faults.c', dependencies: cache_dep, link_args: wrapped),
     suite: suite, timeout: 120)

fuzz_targets += {'cache': {'sources': files('fuzz_cache.c'), 'dependencies': cache_dep}}
