/* Reads a bundle's results, merges them with themselves, and writes both reports. */
#include "formats/results/results.h"
#include "recorder/suite/merge/merge.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    fuzz_file(RESULTS_FILE, bytes, size);
    struct results results = {0};
    struct error error;
    for (int copy = 0; copy < 2; copy++) {
        struct report report = {0};
        if (results_read(".", &report, &error)) {
            merge_report(&results, &report);
        }
        report_free(&report);
    }
    if (results.programs.count > 0) {
        struct text text = {0};
        results_write_junit(&results, &text);
        results_write_html(&results, &text);
        fwrite(text_string(&text), 1, text.size, fuzz_terminal());
        text_free(&text);
    }
    results_free(&results);
    return 0;
}
