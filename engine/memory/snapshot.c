/* Writable segments are write-protected once. The first write to a page faults, and the handler
 * saves the page and leaves it writable; from then on it is copied back before every run. Now and
 * then the pages that a run left unchanged are protected again.
 *
 * Thread-local storage is always copied, because the kernel writes into the thread control block
 * and kills a process in which it cannot. */
#include "engine/memory/snapshot.h"

#include "engine/base/hash.h"
#include "engine/base/invariant.h"
#include "engine/platform/machine.h"
#include "engine/platform/region.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <link.h>
#include <sys/mman.h>

enum {
    /* Protecting a page and faulting on it again costs about as much as copying it 100 times. */
    RUNS_BETWEEN_REVIEWS = 256
};

struct span {
    char *start, *saved;
    size_t size;
    bool *is_writable; /* for each page */
    bool is_vast;
    bool is_of_runtime; /* the data of a library that the engine itself calls */
};

struct saved_page {
    char *start, *saved;
    bool *is_writable;
    bool is_of_runtime;
};

void *find_thread_local(const size_t module_and_offset[2]) __asm__("__tls_get_addr");

static PERSISTENT struct {
    ARRAY(struct span) guarded, copied;
    ARRAY(struct saved_page)
    writable; /* has room for every page, since the fault handler adds to it */
    unsigned runs;
} memory;

void snapshot_include(char *start, const char *end)
{
    if (start < end) {
        const size_t size = (size_t)(end - start);
        INVARIANT(((uintptr_t)start | size) % PAGE_BYTES == 0 && memory.writable.items == NULL);
        char *saved = region_map_anywhere(size + size / PAGE_BYTES);
        array_push(&memory.guarded,
                   (struct span){start, saved, size, .is_writable = (bool *)(saved + size)});
    }
}

static void add_copied(char *start, size_t size)
{
    array_push(&memory.copied,
               (struct span){start, memory_resize(NULL, 0, size), size, .is_writable = NULL});
}

static char *page_of(uintptr_t address)
{
    return (char *)(address & ~(uintptr_t)(PAGE_BYTES - 1));
}

static int add_object(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    const ElfW(Phdr) *headers_end = object->dlpi_phdr + object->dlpi_phnum;
    char *read_only_end = NULL;
    const size_t first_span = memory.guarded.count;
    for (const ElfW(Phdr) *header = object->dlpi_phdr; header < headers_end; header++) {
        if (header->p_type == PT_GNU_RELRO) {
            read_only_end = page_of(object->dlpi_addr + header->p_vaddr + header->p_memsz);
        } else if (header->p_type == PT_TLS && header->p_memsz > 0) {
            /* An object from dlopen is given its block on first use, which must not be in a run. */
            add_copied(find_thread_local((const size_t[]){object->dlpi_tls_modid, 0}),
                       header->p_memsz);
        }
    }
    for (const ElfW(Phdr) *header = object->dlpi_phdr; header < headers_end; header++) {
        if (header->p_type != PT_LOAD || (header->p_flags & PF_W) == 0) {
            continue;
        }
        const uintptr_t address = object->dlpi_addr + header->p_vaddr;
        char *start = page_of(address) < read_only_end ? read_only_end : page_of(address);
        const char *end = page_of(address + header->p_memsz + PAGE_BYTES - 1);
        if (start <= persistent_start && persistent_start < end) {
            snapshot_include(start, persistent_start);
            start = persistent_end;
        }
        snapshot_include(start, end);
    }
    for (size_t at = first_span; at < memory.guarded.count; at++) {
        memory.guarded.items[at].is_of_runtime =
            fnmatch("*/@(libc.so|ld-linux|libgcc_s.|libasan.|libubsan.|libclang_rt.)*",
                    object->dlpi_name, FNM_EXTMATCH) == 0;
    }
    return 0;
}

size_t snapshot_control_block_size(void)
{
    /* glibc publishes this for debuggers. */
    const uint32_t *control_block_size = dlsym(RTLD_DEFAULT, "_thread_db_sizeof_pthread");
    if (control_block_size == NULL) {
        system_die("a test program must be linked dynamically, to glibc 2.34 or later");
    }
    return *control_block_size;
}

void snapshot_find_objects(void)
{
    add_copied(__builtin_thread_pointer(), snapshot_control_block_size());
    dl_iterate_phdr(add_object, NULL);
    /* The guard pages of the persistent variables: see library.ld. */
    region_protect(persistent_start, PAGE_BYTES, PROT_READ);
    region_protect(page_of((uintptr_t)persistent_end - 1), PAGE_BYTES, PROT_READ);
}

static const struct span *span_holding(const char *address)
{
    ARRAY_EACH (span, &memory.guarded) {
        if ((uintptr_t)address - (uintptr_t)span->start < span->size) {
            return span;
        }
    }
    return NULL;
}

bool snapshot_covers(const void *address)
{
    return span_holding(address) != NULL;
}

static bool is_left_over(const char *page)
{
    ARRAY_EACH (span, &memory.copied) {
        if (span->start < page + PAGE_BYTES && page < span->start + span->size) {
            return false;
        }
    }
    return !snapshot_covers(page) && (page < persistent_start || page >= persistent_end);
}

static void include_left_over(char *start, const char *end)
{
    for (char *page = start; page <= end; page += PAGE_BYTES) {
        if (page == end || !is_left_over(page)) {
            snapshot_include(start, page);
            start = page + PAGE_BYTES;
        }
    }
}

static void include_mapping(void *vast_range, struct mapping mapping)
{
    const char *const *vast = vast_range;
    if (mapping.is_shared || region_any_holds(mapping.start)) {
        return;
    }
    if (mapping.start < vast[1] && mapping.end > vast[0]) {
        snapshot_include(mapping.start, mapping.end);
        array_last(&memory.guarded).is_vast = true;
    } else {
        include_left_over(mapping.start, mapping.end);
    }
}

void snapshot_include_the_rest(const char *vast_start, const char *vast_end)
{
    region_visit_writable(include_mapping, (void *)(const char *[]){vast_start, vast_end});
}

void snapshot_take(size_t early_heap_bytes)
{
    snapshot_include(region_start(REGION_EARLY_HEAP),
                     region_start(REGION_EARLY_HEAP) + early_heap_bytes);
    size_t page_count = 0;
    ARRAY_EACH (span, &memory.guarded) {
        page_count += span->size / PAGE_BYTES;
    }
    memory.writable.items = region_map_anywhere(page_count * sizeof *memory.writable.items);
    memory.writable.capacity = page_count;
    ARRAY_EACH (span, &memory.copied) {
        snapshot_copy(span->saved, span->start, span->size);
    }
    ARRAY_EACH (span, &memory.guarded) {
        if (!region_protect(span->start, span->size, PROT_READ)) {
            system_die("cannot write-protect the program's data");
        }
    }
}

static void save_page(const struct span *span, size_t number)
{
    const struct saved_page page = {span->start + number * PAGE_BYTES,
                                    span->saved + number * PAGE_BYTES, &span->is_writable[number],
                                    span->is_of_runtime};
    if (!*page.is_writable) {
        snapshot_copy(page.saved, page.start, PAGE_BYTES);
        INVARIANT(memory.writable.count < memory.writable.capacity);
        *page.is_writable = true;
        memory.writable.items[memory.writable.count++] = page;
    }
}

static void admit_span(const struct span *span)
{
    if (span->is_vast) {
        system_die("the kernel allows no more mappings; raise vm.max_map_count");
    }
    const size_t count_before = memory.writable.count;
    for (size_t number = 0; number < span->size / PAGE_BYTES; number++) {
        save_page(span, number);
    }
    if (memory.writable.count != count_before) {
        region_protect(span->start, span->size, PROT_READ | PROT_WRITE);
    }
}

bool snapshot_admit(const void *address)
{
    ARRAY_EACH (span, &memory.guarded) {
        const size_t offset = (uintptr_t)address - (uintptr_t)span->start;
        if (offset < span->size && !span->is_writable[offset / PAGE_BYTES]) {
            if (region_protect(page_of((uintptr_t)address), PAGE_BYTES, PROT_READ | PROT_WRITE)) {
                save_page(span, offset / PAGE_BYTES);
            } else {
                /* Scattered pages have used up the mappings that the kernel allows. */
                admit_span(span);
            }
            return true;
        }
    }
    return false;
}

void snapshot_admit_all(void)
{
    ARRAY_EACH (span, &memory.guarded) {
        if (!span->is_vast) {
            admit_span(span);
        }
    }
}

/* The hash is a sum, since the order of the pages depends on earlier runs. */
uint64_t snapshot_hash_changes(bool (*counts)(const char *word))
{
    typedef uint64_t __attribute__((may_alias)) word;
    uint64_t hash = 0;
    ARRAY_EACH (page, &memory.writable) {
        const word *now = (const word *)(void *)page->start;
        const word *then = (const word *)(void *)page->saved;
        for (size_t at = 0; !page->is_of_runtime && at < PAGE_BYTES / sizeof *now; at++) {
            if (now[at] != then[at] && counts((const char *)&now[at])) {
                hash += hash_at(now[at], (uintptr_t)&now[at]);
            }
        }
    }
    return hash;
}

static bool is_marked(const struct snapshot_mark *mark, const struct saved_page *page)
{
    return mark->start < page->start + PAGE_BYTES && page->start < mark->end;
}

void snapshot_set_mark(struct snapshot_mark *mark, const char *start, const char *end)
{
    *mark = (struct snapshot_mark){start, end, memory.writable.count, mark->bytes};
    size_t size = 0;
    ARRAY_EACH (page, &memory.writable) {
        if (is_marked(mark, page)) {
            mark->bytes.count = size;
            array_reserve(&mark->bytes, size + PAGE_BYTES);
            snapshot_copy(mark->bytes.items + size, page->start, PAGE_BYTES);
            size += PAGE_BYTES;
        }
    }
}

void snapshot_restore_mark(const struct snapshot_mark *mark)
{
    /* Pages leave the list only between runs, so those that the mark saw still come first. */
    INVARIANT(mark->page_count <= memory.writable.count);
    const char *bytes = mark->bytes.items;
    for (size_t at = 0; at < memory.writable.count; at++) {
        const struct saved_page *page = &memory.writable.items[at];
        if (is_marked(mark, page)) {
            snapshot_copy(page->start, at < mark->page_count ? bytes : page->saved, PAGE_BYTES);
            bytes += at < mark->page_count ? PAGE_BYTES : 0;
        }
    }
}

/* Not by memcmp, which ASan intercepts, and the page may be poisoned. */
static bool is_unchanged(const struct saved_page *page)
{
    char differences = 0;
    for (size_t at = 0; at < PAGE_BYTES; at++) {
        differences |= (char)(page->start[at] ^ page->saved[at]);
    }
    return differences == 0;
}

static void protect_unchanged_pages(void)
{
    size_t kept = 0;
    ARRAY_EACH (page, &memory.writable) {
        if (is_unchanged(page) && region_protect(page->start, PAGE_BYTES, PROT_READ)) {
            *page->is_writable = false;
        } else {
            memory.writable.items[kept++] = *page;
        }
    }
    memory.writable.count = kept;
}

void snapshot_restore(void)
{
    INVARIANT(memory.writable.items != NULL);
    if (++memory.runs % RUNS_BETWEEN_REVIEWS == 0) {
        protect_unchanged_pages();
    }
    ARRAY_EACH (page, &memory.writable) {
        snapshot_copy(page->start, page->saved, PAGE_BYTES);
    }
    ARRAY_EACH (span, &memory.copied) {
        snapshot_copy(span->start, span->saved, span->size);
    }
}
