test('image', executable('image_test', 'image_test.c', dependencies: image_dep), suite: suite, timeout: 120)
test('cubins', needs, suite: suite, timeout: 300,
     args: ['nvcc', 'nvdisasm', 'cuobjdump', '--', python.full_path(), files('check_cubins.py'),
            executable('rewrite', 'rewrite.c', dependencies: image_dep)])

foreach name : ['cubin', 'fatbin']
  fuzz_targets += {name: {'sources': files(f'fuzz_@name@.c'), 'dependencies': image_dep}}
endforeach
