#pragma once
#include "harness/batch/failure.h"
