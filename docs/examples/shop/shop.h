/* Any thread may call any of these at any time. */
#pragma once

#include <stdbool.h>

/* Sells the shop's one ticket. Returns false if it has gone. */
bool shop_sell(void);
void shop_visit(void);
int shop_visits(void);
