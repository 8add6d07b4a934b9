/* A socket's options. */
#pragma once

#include "engine/include/backtick.h"

#include <stdbool.h>
#include <sys/socket.h>

struct socket;

/* Those that are an int and that have an effect. socket_options.c has more, which are only
 * remembered. */
enum setting {
    SETTING_REUSES_ADDRESS,
    SETTING_REUSES_PORT,
    SETTING_SEND_BUFFER,
    SETTING_RECEIVE_BUFFER,
    SETTING_LOW_WATER,
    SETTING_PASSES_CREDENTIALS,
    SETTING_IS_V6_ONLY,
    SETTING_TELLS_V4_DESTINATION,
    SETTING_TELLS_V6_DESTINATION,
    SETTING_KEEPS_ALIVE,
    SETTING_KEEP_IDLE_SECONDS,
    SETTING_KEEP_INTERVAL_SECONDS,
    SETTING_KEEP_COUNT,
    SETTING_USER_TIMEOUT_MS,
    SETTING_FIRST_REMEMBERED,
    SETTING_COUNT = SETTING_FIRST_REMEMBERED + 24
};

struct socket_options {
    int of[SETTING_COUNT];
    bool has_send_buffer; /* that the program has set */
    struct linger linger;
    bt_time send_timeout, receive_timeout; /* BT_FOREVER for none */
};

/* Gives a new socket Linux's defaults. */
void socket_options_start(struct socket *socket);
