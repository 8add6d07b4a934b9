#include "engine/core/site.h"

#include "engine/base/text.h"

#include <string.h>

const char *site_text(bt_site site)
{
    if (site == SITE_NONE || site_is_address(site)) {
        return "an unknown line";
    }
    const char *slash = strrchr(site, '/');
    return slash == NULL ? site : slash + 1;
}

bt_site site_of_line(const char *file, unsigned line)
{
    struct text site = {0};
    text_format(&site, "%s:%u", file, line);
    return site.bytes;
}
