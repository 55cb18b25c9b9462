geometry_layer = static_library('geometry',
  'calibration_file.c', 'calibration_yaml.c', 'camera.c', 'choice.c', 'five_point.c', 'geometry.c',
  'lens.c', 'linear.c', 'planar.c', 'polynomial.c', 'pose.c', 'rig.c', 'rig_file.c', 'sampler.c',
  'search.c', 'trust.c',
  dependencies: dependency('yaml-0.1'),
  kwargs: layer_options + {'include_directories': [public_include, table_include]})
