/* Reads a script. What is written from it must read again. */
#include "formats/script/script.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct script script;
    struct script again = {0};
    struct text text = {0};
    struct error error;
    if (script_read(&script, fuzz_file("input.yaml", bytes, size), &error) &&
        script_write(&script, &text, &error) &&
        !script_read(&again, fuzz_file("again.yaml", text.bytes, text.size), &error)) {
        fprintf(stderr, "%s\n%s", error.message, text_string(&text));
        abort();
    }
    script_free(&again);
    script_free(&script);
    text_free(&text);
    return 0;
}
