#include "input.h"

#include "fail.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

LatchStatus latch_settings_read(void *settings, size_t size, const void *given) {
  if (!given)
    return LATCH_OK;
  size_t given_size = *(const size_t *)given;
  LATCH_REQUIRE(given_size > sizeof(size_t),
                "the settings do not state their size: start them from their _INIT macro");
  LATCH_REQUIRE(given_size <= size, "the settings are of a newer liblatch than " LATCH_VERSION);
  memcpy((size_t *)settings + 1, (const size_t *)given + 1, given_size - sizeof(size_t));
  return LATCH_OK;
}

static LatchStatus fail_to_read(const char *path, const char *role) {
  return LATCH_FAIL(LATCH_ERROR_FILE, "cannot read the %s file %s: %s", role, path,
                    strerror(errno));
}

LatchStatus latch_file_read(const char *path, const char *role, char **text, size_t *length) {
  static const char byte_order_mark[] = {'\xef', '\xbb', '\xbf'};
  *text = NULL;
  LATCH_REQUIRE(path, "the %s file has no name", role);
  FILE *file = fopen(path, "rbe");
  if (!file)
    return fail_to_read(path, role);

  /* Pipes state no size, so ask for one byte too many. Untouched pages cost nothing. */
  char *bytes = malloc(LATCH_MAX_FILE_BYTES + 1);
  size_t count = bytes ? fread(bytes, 1, LATCH_MAX_FILE_BYTES + 1, file) : 0;
  LatchStatus status = LATCH_OK;
  if (!bytes)
    status = LATCH_FAIL_HOST_MEMORY();
  else if (ferror(file))
    status = fail_to_read(path, role);
  else if (count > LATCH_MAX_FILE_BYTES)
    status = LATCH_FAIL(LATCH_ERROR_LIMIT, "the %s file %s is over the limit of %d MiB", role, path,
                        LATCH_MAX_FILE_BYTES >> 20);
  fclose(file);
  if (status != LATCH_OK) {
    free(bytes);
    return status;
  }

  if (count >= sizeof byte_order_mark && !memcmp(bytes, byte_order_mark, sizeof byte_order_mark)) {
    count -= sizeof byte_order_mark;
    memmove(bytes, bytes + sizeof byte_order_mark, count);
  }
  bytes[count] = '\0';
  *text = bytes;
  *length = count;
  return LATCH_OK;
}
