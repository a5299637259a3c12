subdir('abi')
kmd_needs = [util_dep, target_dep, dependency('pciaccess'), dependency('libdrm')]
kmd_lib = static_library('kmd', 'channel.c', 'commands.c', 'driver.c', 'fault.c', 'gpu.c',
                         'generations.c', 'group.c', 'kernel.c', 'memory.c', 'probe.c', 'probe_names.c', 'push_print.c', 'rm.c',
                         'peer.c', 'sharing.c', 'space.c', 'tensor_map.c', 'texture.c',
                         'network.c', 'network_memory.c', 'wiring.c',
                         'plain/aliases.c', 'plain/channel.c', 'plain/launch.c', 'plain/semaphores.c',
                         'qmd4/network.c', 'qmd4/descriptor.c', 'qmd4/junction.c', 'qmd4/launch.c',
                         'qmd4/operations.c',
                         dependencies: kmd_needs)
kmd_dep = declare_dependency(link_with: kmd_lib, dependencies: kmd_needs)
