#include "engine/kernel/output.h"

#include "engine/base/hash.h"
#include "engine/base/text.h"
#include "engine/core/job.h"
#include "engine/core/run.h"
#include "engine/core/scratch.h"
#include "engine/core/trace_emit.h"
#include "engine/kernel/call.h"
#include "engine/kernel/server.h"
#include "engine/platform/region.h"
#include "engine/platform/run_abort.h"
#include "engine/protocol/channel.h"
#include "engine/protocol/limits.h"
#include "engine/protocol/record.h"
#include "engine/protocol/words.h"

#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    COMPLAINT_BYTES_MAX = 400,
    DIFFERENCE_SHOWN = 32
};

static PERSISTENT struct text kept;
static struct text written, complaint;
static bool admits_observer;

static void note_complaint(const char *bytes, size_t size)
{
    for (size_t at = size - MIN(size, COMPLAINT_BYTES_MAX); at < size; at++) {
        const bool has_ended = complaint.size > 0 && complaint.bytes[complaint.size - 1] == '\n';
        if (bytes[at] != '\n' && (has_ended || complaint.size == COMPLAINT_BYTES_MAX)) {
            text_truncate(&complaint, 0);
        }
        text_append_bytes(&complaint, bytes + at, bytes[at] != '\n' || !has_ended);
    }
}

void output_write(int descriptor, const char *bytes, size_t size)
{
    call_end_boot();
    if (run.phase == PHASE_OBSERVER && !admits_observer) {
        return;
    }
    /* What bt_allow prints may well differ from run to run. */
    if (run.phase != PHASE_OBSERVER && !run.is_allowed) {
        run_note(hash_bytes(bytes, size, 0));
        if (run.node->server != NULL) {
            server_note_output(run.node->server, bytes, size);
        }
        if (descriptor == STDERR_FILENO) {
            note_complaint(bytes, size);
        } else if ((job.flags & (JOB_KEEPS_OUTPUT | JOB_COMPARES_OUTPUT | JOB_REPORTS_OUTPUT)) !=
                   0) {
            if (written.size + size > limits.of[LIMIT_HEAP_BYTES]) {
                run_exceed(LIMIT_HEAP_BYTES);
            }
            text_append_bytes(&written, bytes, size);
        }
    }
    emit_output(descriptor == STDOUT_FILENO ? EVENT_STDOUT : EVENT_STDERR, bytes, size);
}

void output_admit_observer(void)
{
    admits_observer = true;
}

const char *output_last_complaint(void)
{
    return scratch_format("%.*s", (int)strcspn(text_string(&complaint), "\n"),
                          text_string(&complaint));
}

static const char *show_from(const struct text *text, size_t start)
{
    struct text *shown = scratch_text();
    if (start == text->size) {
        return "nothing more";
    }
    call_append_bytes(text->bytes + start, text->size - start, DIFFERENCE_SHOWN, shown);
    return shown->bytes;
}

void output_compare(bt_site site)
{
    if ((job.flags & JOB_COMPARES_OUTPUT) == 0 ||
        (written.size == kept.size &&
         memcmp(text_string(&written), text_string(&kept), kept.size) == 0)) {
        return;
    }
    size_t same = 0;
    while (same < MIN(written.size, kept.size) && written.bytes[same] == kept.bytes[same]) {
        same++;
    }
    run_fail(site, FAILURE_OUTPUT,
             "the standard output differs from the plain run's after %zu bytes: %s in place of %s",
             same, show_from(&written, same), show_from(&kept, same));
}

void output_end_run(void)
{
    if ((job.flags & JOB_KEEPS_OUTPUT) != 0) {
        text_truncate(&kept, 0);
        text_append_bytes(&kept, written.bytes, written.size);
    }
    for (size_t done = 0; (job.flags & JOB_REPORTS_OUTPUT) != 0 && done < written.size;
         done += RECORD_TEXT_MAX) {
        job_write(&(struct record){
            .type = RECORD_OUTPUT, .text = written.bytes + done, .text_size = written.size - done});
    }
}
