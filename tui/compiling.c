#include "tui/compiling.h"

bool compiling_read(const struct arguments *arguments, struct compilation *compilation,
                    struct error *error)
{
    const bool has_races = flag_is_set(arguments, "races");
    const bool has_none = flag_is_set(arguments, "no-races");
    *compilation = (struct compilation){
        .sources = arguments->operands.items,
        .source_count = arguments->operands.count,
        .flags = arguments->passed_on.items,
        .flag_count = arguments->passed_on.count,
        .races = RACES_IN_THREADS,
    };
    if (has_races || has_none) {
        compilation->races = has_races ? RACES_EVERYWHERE : RACES_NOWHERE;
    }
    return !(has_races && has_none) || error_set(error, "give --races or --no-races, not both");
}

bool compiling_has_flags(const struct arguments *arguments)
{
    return arguments->passed_on.count > 0 || flag_is_set(arguments, "races") ||
           flag_is_set(arguments, "no-races");
}
