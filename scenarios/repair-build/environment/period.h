#pragma once

// Of a circular orbit around the planet.
double period_seconds(double radius_metres);
