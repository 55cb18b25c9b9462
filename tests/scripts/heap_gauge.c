/* Preloaded into a program, answers each byte on the socket HEAP_GAUGE with the bytes that it has
 * allocated. Resident memory would not do: it goes on settling by megabytes without any leak. */
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static int line;

static void *answer(void *unused) {
  for (char request; read(line, &request, 1) == 1;) {
    struct mallinfo2 heap = mallinfo2();
    dprintf(line, "%zu", heap.uordblks + heap.hblkhd);
  }
  return NULL;
}

__attribute__((constructor)) static void start(void) {
  struct sockaddr_un address = {AF_UNIX};
  pthread_t thread;
  snprintf(address.sun_path, sizeof address.sun_path, "%s", getenv("HEAP_GAUGE"));
  unsetenv("LD_PRELOAD"); /* leaves the plugin scanner alone */
  line = socket(AF_UNIX, SOCK_STREAM, 0);
  if (connect(line, (struct sockaddr *)&address, sizeof address) != 0 ||
      pthread_create(&thread, NULL, answer, NULL) != 0)
    abort();
}
