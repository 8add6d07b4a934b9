/* The injections (core/injection.h) that follow a tick, at its point "after ACTOR". */
#pragma once

void injected_faults_begin_run(void);
