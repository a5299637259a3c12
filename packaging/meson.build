# The wheel is the installed tree with the libraries that it needs, unpacked under the environment's prefix. It has no
# Python in it. meson-python takes only what has the tag `wheel`, and puts `datadir` at that prefix. The command goes
# apart, since by that meson-python knows that the wheel is for one platform.
tree = meson.current_build_dir() / 'tree'
run_command('mkdir', '-p', tree, check: true)
custom_target('wheel', input: doorbell, output: 'doorbell', depends: stack, build_always_stale: true,
              command: [python, files('bundle.py'), meson.project_build_root(), get_option('prefix'), stack_dir, tree,
                        '@INPUT@', '@OUTPUT@'],
              install: true, install_dir: get_option('bindir'), install_tag: 'wheel')
install_subdir(tree, install_dir: get_option('datadir'), strip_directory: true, install_tag: 'wheel')
