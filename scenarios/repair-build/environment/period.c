#include "period.h"

#include <math.h>

#include "planet.h"

double period_seconds(double radius_metres) {
  return 2 * M_PI * sqrt(pow(radius_metres, 3) / GRAVITATIONAL_PARAMETER);
}
