#include <stdio.h>

#include "period.h"
#include "version.h"

int main(void) {
  printf("orbit %s: %.0f s\n", VERSION, period_seconds(7e6));
}
