/* Reads each input as a run profile, as the debugger's settings and as lint rules. */
#include "formats/settings/profile.h"
#include "recorder/lint/rules.h"
#include "tests/fuzz/fuzz.h"
#include "tui/debugger/settings.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    const char *path = fuzz_file("input.yaml", bytes, size);
    struct error error;
    struct profile profile = {0};
    if (profile_load(&profile, path, NULL, &error)) {
        struct text text = {0};
        profile_write(&profile, &text);
        profile_describe_flags(&profile, &text);
        text_free(&text);
    }
    settings_load(path, &error);
    struct rules rules;
    rules_load(&rules, path, &error);
    rules_free(&rules);
    return 0;
}
