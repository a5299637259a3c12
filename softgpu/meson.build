softgpu_sources = files(
  'chips.c', 'preload.c', 'settings.c',
  'machine/activity.c', 'machine/ledger.c',
  'module/address_space.c', 'module/channels.c', 'module/controls.c', 'module/escapes.c', 'module/events.c',
  'module/memory.c', 'module/nodes.c', 'module/objects.c', 'module/peers.c', 'module/reservation.c', 'module/sharing.c',
  'module/other_controls.c', 'module/uvm.c',
  'engines/compute.c', 'engines/copy.c', 'engines/delay.c', 'engines/gpu.c', 'engines/group.c', 'engines/host.c',
  'engines/launch.c', 'engines/page_tables.c', 'engines/scheduler.c', 'engines/semaphore.c',
)

subdir('sm')
subdir('check')
subdir('symbols')

# It stays loaded, since its threads may outlive a dlclose.
softgpu_product = {
  'sources': softgpu_sources,
  'dependencies': [util_dep, sm_dep, check_dep, dependency('dl')],
  'link_args': '-Wl,-z,nodelete',
}
