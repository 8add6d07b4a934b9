#include "till.h"

int till_total;

void till_add(void)
{
    till_total++;
}
