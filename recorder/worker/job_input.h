/* Puts a request's scenario, pins and picks in the channel, for the worker to read. */
#pragma once

#include "recorder/worker/worker.h"

/* The worker's process must be running, and idle. Fails if the request does not fit. */
bool job_input_write(struct worker *worker, const struct request *request, struct error *error);
