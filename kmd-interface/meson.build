kmd_needs = [util_dep, dependency('pciaccess'), dependency('libdrm')]
kmd_lib = static_library('kmd', 'chain.c', 'channel.c', 'commands.c', 'descriptor.c', 'driver.c', 'fault.c', 'gpu.c',
                         'group.c', 'launch.c', 'memory.c', 'probe.c', 'probe_names.c', 'push_print.c', 'rm.c',
                         'sharing.c', 'space.c', 'texture.c', dependencies: kmd_needs)
kmd_dep = declare_dependency(link_with: kmd_lib, dependencies: kmd_needs)
