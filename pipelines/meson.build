# The examples are built so that the tests can run them. None is installed.
foreach source : run_command(list_files, '*.c', check: true).stdout().split()
  uses_gstreamer = fs.read(source).contains('#include <gst/')
  if get_option('gstreamer').allowed() or not uses_gstreamer
    executable(fs.stem(source), source,
      dependencies: [math_dep,
        uses_gstreamer ? [gst_latch_dep, dependency('gstreamer-app-1.0')] : latch_dep])
  endif
endforeach
