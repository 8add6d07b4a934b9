/* The rarer commands of fcntl. */
#pragma once

struct open_file;

long controls_answer(struct open_file *file, int command, long argument);
