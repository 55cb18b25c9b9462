if have_cuda
  layers += static_library('driver', fatbins,
    'api.c', 'backend.c', 'compiler.c', 'copy.c', 'describe.c', 'draw.c', 'elementwise.c',
    'image_convert.c', 'launch.c', 'match.c', 'module.c', 'queue.c', 'stereo.c', 'track.c', 'turns.c',
    dependencies: cuda_headers_dep, kwargs: layer_options)
else
  layers += static_library('driver', 'absent/backend.c', kwargs: layer_options)
endif
