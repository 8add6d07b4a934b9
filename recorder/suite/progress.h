/* The line of progress while a test runs. */
#pragma once

#include "recorder/suite/session.h"

void pulse_begin(struct trial *trial);
/* Keeps the line current while a job of the trial runs. */
struct onlooker pulse_onlooker(struct trial *trial);
/* Removes the line. */
void pulse_end(const struct trial *trial);
